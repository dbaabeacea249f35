package format

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/datetime"
)

// maxSpelling is the longest value that may be a number or a time in another spelling.
const maxSpelling = 48

var (
	decimalComma = regexp.MustCompile(`^[-+]?(\d*|\d{1,3}([. '\x{A0}\x{202F}]\d{3})+),\d+$`)
	dressedUp    = regexp.MustCompile(`^[-+(\x{2212}]?\p{Sc}?[ \x{A0}]?-?\d[\d,.' \x{A0}\x{202F}]*[\p{Sc}%)-]?$`)
	plainNumber  = regexp.MustCompile(`^[-+]?\d+(\.\d*)?$`)
)

// IsTime reports whether values of a kind are read with a datetime pattern.
func IsTime(kind data.Kind) bool {
	return kind == data.KindDate || kind == data.KindTimestamp || kind == data.KindTimestampNTZ
}

// IsNumber reports whether a kind is numeric.
func IsNumber(kind data.Kind) bool {
	switch kind {
	case data.KindTinyInt, data.KindSmallInt, data.KindInt, data.KindBigInt, data.KindFloat, data.KindDouble, data.KindDecimal:
		return true
	}
	return false
}

// ValueDoubt explains a value that its column refused, or read in a doubtful way. It has no kind if no cause is known.
// It quotes only what looks like a number or a time, so that a log gets no names or other text.
func ValueDoubt(column data.Field, text []byte, refused bool) Doubt {
	kind, outcome := column.Type.Kind(), "is not read as "+strings.ToUpper(column.Type.String())
	doubt := func(cause, fix string) Doubt {
		return Doubt{Kind: "value " + column.Name, Cause: fmt.Sprintf("the value %q of `%s` %s", text, column.Name, cause), Fix: fix}
	}
	const asString = "no option reads that: declare the column as STRING, and "
	switch {
	case len(text) > maxSpelling:
	case IsTime(kind):
		option := map[data.Kind]string{data.KindDate: "dateFormat", data.KindTimestamp: "timestampFormat", data.KindTimestampNTZ: "timestampNTZFormat"}[kind]
		if patterns := patternsOf(text); patterns != nil {
			if !refused {
				outcome = "is read as a count of days or as a year"
			}
			return doubt(outcome, fmt.Sprintf("set the option `%s` to %s", option, strings.Join(patterns, " or ")))
		}
		if !refused {
			return doubt("is a bare number, which is read as a year", asString+"convert it, with date_add if it is a spreadsheet's day number")
		}
		if bytes.ContainsAny(text, "0123456789") {
			return Doubt{Kind: "value " + column.Name, Cause: fmt.Sprintf("the value of `%s` %s", column.Name, outcome),
				Fix: fmt.Sprintf("set the option `%s` to the pattern that the file uses", option)}
		}
	case !IsNumber(kind):
	case decimalComma.Match(text) || !refused:
		if !refused {
			outcome = "is read without its comma"
		}
		return doubt("may have a decimal comma, and "+outcome, asString+"cast it after replace(), with the comma made a point or removed")
	case plainNumber.Match(text) && bytes.IndexByte(text, '.') >= 0 && kind != data.KindDecimal:
		return doubt("has a point, and "+outcome, "declare the column as DOUBLE or DECIMAL")
	case dressedUp.Match(text) && !plainNumber.Match(bytes.TrimSpace(text)):
		return doubt("has thousands separators, a symbol or an unusual sign, and "+outcome, asString+"convert it with to_number")
	}
	return Doubt{}
}

type spelling struct {
	pattern string
	parser  *datetime.Parser
}

// spellings are the common ways to write a date, with or without a time.
var spellings = sync.OnceValue(func() (all []spelling) {
	for _, date := range []string{
		"d/M/yyyy", "M/d/yyyy", "d.M.yyyy", "d-M-yyyy", "M-d-yyyy", "yyyy/M/d", "yyyy.M.d", "yyyy-M-d", "yyyyMMdd", "d/M/yy", "M/d/yy", "d.M.yy",
		"d MMM yyyy", "d MMMM yyyy", "d-MMM-yyyy", "d-MMM-yy", "MMM d, yyyy", "MMMM d, yyyy",
	} {
		for _, clock := range []string{"", " H:mm", " H:mm:ss", " H:mm:ss.SSS", " h:mm a", " h:mm:ss a", "'T'HH:mm:ss"} {
			if parser, err := datetime.NewParser(date + clock); err == nil {
				all = append(all, spelling{`"` + date + clock + `"`, parser})
			}
		}
	}
	return all
})

// patternsOf returns every common pattern that reads text: two, if day and month cannot be told apart.
func patternsOf(text []byte) (patterns []string) {
	for _, s := range spellings() {
		if _, ok := s.parser.ParseTimestamp(text, time.UTC); ok {
			patterns = append(patterns, s.pattern)
		}
	}
	return patterns
}

// groupsThousands reports whether a number's commas can only be thousands separators: 1,234.5 or 1,234,567, but not 1,234.
func groupsThousands(text []byte) bool {
	whole, fraction, hasPoint := bytes.Cut(text, []byte("."))
	return !slices.Contains(fraction, ',') && (hasPoint || bytes.Count(whole, []byte(",")) > 1)
}
