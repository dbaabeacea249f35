package csvfmt

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// tokenizer cuts records into fields. It reads every record somehow, however its quotes stand.
type tokenizer struct {
	dialect
	// newline ends a record outside quotes; it is none if the text is one record.
	newline int
	// toClosingQuote says that a stray quote in a quoted field is kept, and the field stays quoted.
	toClosingQuote bool

	src     []byte
	pos     int
	more    bool // the record has another field
	scratch []byte
}

// begin starts on the record at a position.
func (t *tokenizer) begin(src []byte, at int) { t.src, t.pos, t.more = src, at, true }

// next returns a field, valid until the next call, and whether it was in quotes.
// After the last one, more is false and pos is at the end of the record.
func (t *tokenizer) next() (text []byte, quoted bool) {
	if t.trimLeading {
		t.skipSpace()
	}
	if quoted = t.pos < len(t.src) && int(t.src[t.pos]) == t.quote; quoted {
		text = t.quoted()
	} else {
		text = t.unquoted()
	}
	if t.more = t.pos < len(t.src) && int(t.src[t.pos]) != t.newline; t.more {
		t.pos += len(t.separator)
	}
	return text, quoted
}

func (t *tokenizer) endsField(at int) bool {
	rest := t.src[at:]
	return len(rest) == 0 || int(rest[0]) == t.newline ||
		rest[0] == t.separator[0] && (len(t.separator) == 1 || string(rest[:min(len(rest), len(t.separator))]) == t.separator)
}

func (t *tokenizer) skipSpace() {
	for !t.endsField(t.pos) && t.src[t.pos] <= ' ' {
		t.pos++
	}
}

// unquoted reads up to the end of the field.
func (t *tokenizer) unquoted() []byte {
	const ones = 0x0101010101010101
	src, from, at := t.src, t.pos, t.pos
	separators := uint64(t.separator[0]) * ones
	newlines := separators
	if t.newline != none {
		newlines = uint64(t.newline) * ones
	}
	// A line is followed by the rest of its block, so that even its last bytes can be read eight at a time.
	for whole := src[:cap(src)]; at < len(src) && at+8 <= len(whole); at += 8 {
		word := binary.LittleEndian.Uint64(whole[at:])
		a, b := word^separators, word^newlines
		if marks := ((a-ones)&^a | (b-ones)&^b) & (0x80 * ones); marks != 0 {
			at += bits.TrailingZeros64(marks) >> 3
			break
		}
	}
	for at = min(at, len(src)); !t.endsField(at); {
		at++
	}
	for t.pos = at; t.trimTrailing && at > from && src[at-1] <= ' '; {
		at--
	}
	return src[from:at]
}

func (t *tokenizer) quoted() []byte {
	t.pos++
	rest := t.src[t.pos:]
	if end := bytes.IndexByte(rest, byte(t.quote)); end >= 0 && t.endsField(t.pos+end+1) &&
		(t.escape == none || bytes.IndexByte(rest[:end], byte(t.escape)) < 0) {
		t.pos += end + 1
		return rest[:end]
	}
	t.scratch = t.unescape(t.scratch[:0])
	return t.scratch
}

func (t *tokenizer) peek() int {
	if t.pos < len(t.src) {
		return int(t.src[t.pos])
	}
	return none - 1
}

// unescape reads a quoted field from within, where it has escapes or stray quotes.
func (t *tokenizer) unescape(out []byte) []byte {
	for t.pos < len(t.src) {
		c := t.peek()
		t.pos++
		switch after := t.peek(); {
		case c == t.escapeEscape && after == t.escape, c == t.escape && after == t.quote:
			out = append(out, byte(after))
			t.pos++
		case c == t.escape && c != t.quote && t.pos == len(t.src):
		case c != t.quote, after == t.quote:
			out = append(out, byte(c))
		default:
			closing := t.pos - 1
			if t.skipSpace(); t.endsField(t.pos) {
				return out
			}
			out = append(out, t.src[closing:t.pos]...)
			if after == t.escape {
				return t.escapedRest(out)
			}
			if !t.toClosingQuote {
				// The field was not a quoted one after all, so it gets its first quote back.
				return append(slices.Insert(out, 0, byte(t.quote)), t.unquoted()...)
			}
		}
	}
	return out
}

// escapedRest reads up to the end of a field in which an escape follows a stray quote.
func (t *tokenizer) escapedRest(out []byte) []byte {
	for t.pos++; !t.endsField(t.pos); t.pos++ {
		if c := t.peek(); c != t.escape && (c != t.quote || !t.endsField(t.pos+1)) {
			out = append(out, byte(c))
		}
	}
	return out
}
