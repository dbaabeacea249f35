package csvfmt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// oddity is what the slow branches noticed in a record.
type oddity uint8

const (
	oddFields oddity = 1 << iota // their number, or a value
	doubledQuote
	openQuote
)

// titleLines is how far below the first line a header is looked for.
const titleLines = 10

var nullWords = []string{"null", "na", "n/a", "#n/a", "nan", "none", "nil", "-", "--", "?", `\n`}

// namesFound is how the fields of a record compare with the schema's names.
type namesFound struct {
	fields, filled, known, padded int
	// moved is the place of the first name that the schema has elsewhere, at movedFrom, or -1.
	moved, movedFrom int
}

// placesOf returns the positions of a schema's names, in lower case.
func placesOf(fields data.Schema) map[string]int {
	places := make(map[string]int, len(fields))
	for i, field := range fields {
		places[strings.ToLower(strings.TrimSpace(field.Name))] = i
	}
	return places
}

// findNames allocates nothing, since it runs on the first record of every file.
func (d *decoder) findNames(src []byte, at int) namesFound {
	found, tokens := namesFound{moved: -1}, d.reread(src, at)
	for ; tokens.more; found.fields++ {
		text, _ := tokens.next()
		name := bytes.TrimSpace(text)
		if len(name) == 0 {
			continue
		}
		found.filled++
		d.lowered = appendLower(d.lowered[:0], name)
		if place, ok := d.places[string(d.lowered)]; ok {
			if found.known++; len(name) < len(text) {
				found.padded++
			}
			if place != found.fields && found.moved < 0 {
				found.moved, found.movedFrom = found.fields, place
			}
		}
	}
	return found
}

// reread returns a tokenizer at a record, and leaves the parser's where it is.
func (d *decoder) reread(src []byte, at int) *tokenizer {
	scratch := d.second.scratch
	d.second = d.parser.tokens
	d.second.scratch, d.second.odd = scratch, 0
	d.second.begin(src, at)
	return &d.second
}

func (d *decoder) isHeader(found namesFound) bool { return 2*found.known > max(found.filled, 1) }

// examineStart looks at the first record of a file, which lies at an offset of text.
func (d *decoder) examineStart(text, src []byte, at, offset int) {
	found := d.findNames(src, at)
	line := src[at:d.second.pos]
	sweeping := func(kind, cause, fix string) {
		d.Raise(offset, format.Doubt{Kind: kind, Cause: cause, Fix: fix, Sweeping: true})
	}
	if found.filled <= 1 && len(d.fields) > 1 && found.known == 0 {
		if bytes.HasPrefix(line, []byte("sep=")) && len(line) == len("sep=;") {
			sweeping("title", "the first line names the separator, and is read as a record or as the header",
				fmt.Sprintf("remove the line, and set the option `sep` to %q", line[len("sep="):]))
		}
		d.Raise(offset, d.separatorDoubt(line, found.fields))
	}
	if !d.isHeader(found) && (found.filled < len(d.fields) || found.fields != len(d.fields)) {
		if below := d.headerBelow(text, offset, found); below > 0 {
			fix := "remove what stands above the header, or start those lines with a character that the option `comment` names"
			if c := line[:min(1, len(line))]; below == 1 && bytes.ContainsAny(c, "#%/;*!") {
				fix = fmt.Sprintf("set the option `comment` to %q", c)
			}
			sweeping("title", "a title stands above the header, so the header is read as a record", fix)
		}
	}
	switch {
	case !d.header && d.isHeader(found):
		sweeping("header", "the first line holds the columns' names, and is read as a record", "set the option `header` to true")
	case !d.header:
	case found.moved >= 0:
		d.Raise(offset, format.Doubt{Kind: "order", Sweeping: true,
			Cause: fmt.Sprintf("the header has `%s` as column %d and the schema as column %d, but columns are taken by position",
				d.fields[found.movedFrom].Name, found.moved+1, found.movedFrom+1),
			Fix: "list the schema's columns in the file's order; the option `enforceSchema` set to false refuses such files"})
	case found.padded > 0:
		d.Raise(offset, paddingDoubt)
	case found.known == 0 && d.isRecord(src, at):
		d.Raise(offset, format.Doubt{Kind: "no header",
			Cause: "the first line is skipped as the header, but holds values", Fix: "set the option `header` to false"})
	}
}

var paddingDoubt = format.Doubt{Kind: "padding",
	Cause: "fields have spaces around them, which stay in text and make other values NULL",
	Fix:   "set the options `ignoreLeadingWhiteSpace` and `ignoreTrailingWhiteSpace` to true"}

// headerBelow returns how many records below a file's first one its header stands, or 0.
func (d *decoder) headerBelow(text []byte, offset int, first namesFound) int {
	lines := format.NewLines(text[:min(len(text), offset+64<<10)], d.lineSep)
	_, at := lines.At(offset)
	for below := 1; below <= titleLines; below++ {
		line, next := lines.At(at)
		found := d.findNames(line, 0)
		// Under a header with names of its own, a full line below a lone field is sign enough.
		if d.isHeader(found) || d.header && first.known == 0 && first.filled <= 1 && found.filled > 1 && found.filled == len(d.fields) {
			return below
		}
		at = next
	}
	return 0
}

// isRecord reports whether a line has a value for every column that is not text, and there is such a column.
func (d *decoder) isRecord(src []byte, at int) (typed bool) {
	tokens := d.reread(src, at)
	for _, field := range d.fields {
		if !tokens.more {
			return false
		}
		text, _ := tokens.next()
		if kind := field.Type.Kind(); len(text) > 0 && kind != data.KindString && kind != data.KindBinary {
			if typed = d.parser.convert(vector.New(field.Type), text); !typed {
				return false
			}
		}
	}
	return typed
}

// separatorDoubt looks for another separator in a line that gave some fields.
func (d *decoder) separatorDoubt(line []byte, fields int) format.Doubt {
	best, most := "", fields-1
	for _, other := range []string{";", "\t", "|", ","} {
		if count := bytes.Count(line, []byte(other)); other != d.separator && count > most && count >= len(d.fields)-1 {
			best, most = other, count
		}
	}
	if best == "" {
		return format.Doubt{}
	}
	return format.Doubt{Kind: "separator", Sweeping: true,
		Cause: fmt.Sprintf("the fields are separated by %q, and not by %q", best, d.separator), Fix: fmt.Sprintf("set the option `sep` to %q", best)}
}

// examine explains a record in which the parser noticed something.
func (d *decoder) examine(src []byte, at int, odd oddity, fault error) format.Doubt {
	found := d.findNames(src, at)
	line := src[at:d.second.pos]
	if found.fields < len(d.fields) {
		if doubt := d.separatorDoubt(line, found.fields); doubt.Kind != "" && odd&openQuote == 0 {
			return doubt
		}
	}
	switch {
	case odd&doubledQuote != 0:
		return format.Doubt{Kind: "escape", Cause: "a quoted field has doubled quotes, which are kept as they are and may cut it short",
			Fix: fmt.Sprintf("set the option `escape` to '%c'", d.quote)}
	case odd&openQuote != 0 && !d.multiLine:
		return format.Doubt{Kind: "multiLine", Sweeping: true, Cause: "a quoted field is still open at the end of the line, so its record is cut in two",
			Fix: "set the option `multiLine` to true if fields hold line breaks"}
	case odd&openQuote != 0:
		return format.Doubt{Kind: "quote", Cause: "a quoted field is never closed, and takes the rest of the file", Fix: "close it, or check the options `quote` and `escape`"}
	case d.isHeader(found):
		return format.Doubt{Kind: "header again", Cause: "a header stands among the records, and is read as one",
			Fix: "keep each table in a file of its own, or set the option `mode` to DROPMALFORMED"}
	case found.filled == 0:
		return format.Doubt{Kind: "empty", Cause: "a line holds only separators, and gives a row of NULLs", Fix: "if that is not meant, filter with IS NOT NULL"}
	case found.fields != len(d.fields):
		// A pruned read does not count this as a fault, though the values may have moved.
		return d.MalformedDoubt(fmt.Errorf("it has %d fields, but the schema has %d", found.fields, len(d.fields)))
	}
	return cmp.Or(d.examineValues(src, at), d.MalformedDoubt(fault))
}

// examineValues explains the first doubtful value among the columns that are read.
func (d *decoder) examineValues(src []byte, at int) format.Doubt {
	tokens := d.reread(src, at)
	for i, field := range d.fields {
		text, _ := tokens.next()
		if d.parser.targets[i] == nil || len(text) == 0 || string(text) == d.nullValue {
			continue
		}
		d.parser.tokens.odd = 0
		read, trimmed := d.parser.convert(vector.New(field.Type), text), bytes.TrimSpace(text)
		switch {
		case read && d.parser.tokens.odd == 0:
		case !read && len(trimmed) < len(text) && (len(trimmed) == 0 || d.parser.convert(vector.New(field.Type), trimmed)):
			return paddingDoubt
		case len(text) < 5 && slices.Contains(nullWords, strings.ToLower(string(text))):
			return format.Doubt{Kind: "nullValue", Cause: fmt.Sprintf("the value %q of `%s` makes its record malformed", text, field.Name),
				Fix: fmt.Sprintf("set the option `nullValue` to %q if it stands for NULL", text)}
		default:
			if doubt := format.ValueDoubt(field, text, !read); doubt.Kind != "" {
				return doubt
			}
		}
	}
	return format.Doubt{}
}

func appendLower(dst, text []byte) []byte {
	for _, r := range string(text) {
		dst = utf8.AppendRune(dst, unicode.ToLower(r))
	}
	return dst
}
