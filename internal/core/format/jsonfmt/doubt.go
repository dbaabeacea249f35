package jsonfmt

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/format/jsontoken"
	"github.com/sparkline/sparkline/internal/core/numfmt"
)

// oddity is the first thing that the slow branches noticed in a record. There is none if field is nil.
type oddity struct {
	field *node
	what  oddKind
	text  []byte
}

type oddKind uint8

const (
	refusedString oddKind = iota
	doubtfulString
	keyInOtherCase
)

// maxOddText is more than any value that can be explained.
const maxOddText = 100

func (o *oddity) notice(field *node, what oddKind, text []byte) {
	if o.field == nil {
		o.field, o.what, o.text = field, what, append(o.text[:0], text[:min(len(text), maxOddText)]...)
	}
}

// noticeKey looks for the field that a key, which is none of a struct's, was meant for.
func (o *oddity) noticeKey(of *node, key []byte) {
	for _, part := range of.parts {
		if strings.EqualFold(part.name, string(bytes.TrimSpace(key))) {
			o.notice(part, keyInOtherCase, key)
		}
	}
}

// doubt explains the oddity, given its record.
func (o *oddity) doubt(record []byte) format.Doubt {
	if o.field == nil {
		return format.Doubt{}
	}
	name, kind := o.field.name, o.field.typ.Kind()
	if o.what == keyInOtherCase {
		if bytes.Contains(record, []byte(`"`+name+`"`)) {
			return format.Doubt{}
		}
		return format.Doubt{Kind: "key " + name, Cause: fmt.Sprintf("the key %q is not the schema's `%s`, which is NULL: names must match exactly", o.text, name),
			Fix: "spell the name in the schema as the file does"}
	}
	_, isNumber := numfmt.ParseDouble(o.text)
	if o.what == refusedString && (isNumber && format.IsNumber(kind) ||
		kind == data.KindBoolean && (strings.EqualFold(string(o.text), "true") || strings.EqualFold(string(o.text), "false"))) {
		return format.Doubt{Kind: "value " + name,
			Cause: fmt.Sprintf("the value of `%s` is in quotes, and is not read as %s", name, strings.ToUpper(o.field.typ.String())),
			Fix:   "no option reads that: declare the column as STRING, and cast it"}
	}
	return format.ValueDoubt(data.Field{Name: name, Type: o.field.typ}, o.text, o.what == refusedString)
}

// examine explains a record, at an offset of the text, that has a fault or an oddity.
func (d *decoder) examine(record []byte, offset int, fault error) {
	defer func() { d.parser.odd.field = nil }()
	if !d.Looks() {
		return
	}
	doubt := d.parser.odd.doubt(record)
	if doubt.Kind == "" && fault != nil {
		if d.RaiseNotUTF8(offset, offset+len(record), "the record is malformed") {
			return
		}
		if doubt = d.syntaxDoubt(record); doubt.Kind == "" {
			doubt = d.MalformedDoubt(fault)
		}
	}
	d.Raise(offset, doubt)
}

var trailingComma = regexp.MustCompile(`,\s*[}\]][\s}\]]*$`)

// syntaxDoubt looks for the option under which a record is JSON.
func (d *decoder) syntaxDoubt(record []byte) format.Doubt {
	scans := func(dialect jsontoken.Dialect) bool {
		scanner := jsontoken.Scanner{Dialect: dialect}
		scanner.Reset(record)
		_, err := scanner.Next()
		return err == nil && scanner.Skip() == nil || scanner.TooDeep() // no option helps with that
	}
	if scans(d.dialect) {
		return format.Doubt{}
	}
	var wider jsontoken.Dialect
	for _, option := range []struct {
		name, allows string
		flag         *bool
	}{
		{"allowComments", "a comment", &wider.Comments},
		{"allowUnquotedFieldNames", "a key without quotes", &wider.UnquotedNames},
		{"allowNumericLeadingZeros", "a number with a leading zero", &wider.LeadingZeros},
		{"allowBackslashEscapingAnyCharacter", "a backslash that escapes nothing", &wider.AnyEscape},
		{"allowUnquotedControlChars", "a tab or another control character in a string", &wider.ControlChars},
	} {
		wider = d.dialect
		if *option.flag = true; scans(wider) {
			return format.Doubt{Kind: option.name, Cause: option.allows + " makes the record malformed", Fix: "set the option `" + option.name + "` to true"}
		}
	}
	if trailingComma.Match(record) {
		return format.Doubt{Kind: "comma", Cause: "a comma before a closing bracket makes the record malformed", Fix: "no option reads that: remove it"}
	}
	if line := bytes.TrimSpace(record); !d.multiLine && len(line) > 0 && (line[0] == '{' || line[0] == '[') && bytes.ContainsAny(line[len(line)-1:], "{[,") {
		return format.Doubt{Kind: "multiLine", Sweeping: true, Cause: "a record goes on past the end of its line, so each of its lines is malformed",
			Fix: "set the option `multiLine` to true, or write one record on each line"}
	}
	return format.Doubt{}
}

// examineRest looks at what follows a document's first value, and lies at an offset of the text.
func (d *decoder) examineRest(rest []byte, offset int) {
	more := bytes.TrimLeft(rest, ", \t\r\n")
	if len(more) == 0 || more[0] != '{' && more[0] != '[' || !d.Looks() {
		return
	}
	doubt := format.Doubt{Kind: "rest", Cause: "a line holds several records, and only the first is read", Fix: "write one on each line, or put them in an array"}
	if d.multiLine {
		doubt.Cause, doubt.Fix = "the file holds several records, and only the first is read", "set the option `multiLine` to false, or put them in an array"
	}
	d.Raise(offset+len(rest)-len(more), doubt)
}
