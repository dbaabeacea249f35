package format

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// Doubt is a sign that a file is not read as its writer meant it. It changes no row.
type Doubt struct {
	// Kind is the same for doubts that one fix settles. A schema has a bounded number of them.
	Kind       string
	Cause, Fix string
	// Sweeping says that the cause spoils the whole file, so that other doubts would only be its echoes.
	Sweeping bool
	Line     int64 // the lines of the block before it
}

// Doubter is a Decoder that notices untidy files.
type Doubter interface {
	// Doubts returns those of the last block, one of each kind. They are valid until the next Decode.
	Doubts() []Doubt
}

// These bound the work on a block that is full of faults.
const (
	maxLooks  = 32
	maxDoubts = 4
)

// Doubting is a decoder's means to be a Doubter. Only records that have left the fast path are looked at.
type Doubting struct {
	text  []byte
	found []Doubt
	looks int
}

func (d *Doubting) Doubts() []Doubt { return d.found }

// BeginDoubts starts on the text that a charset made of a block, and judges the charset.
func (d *Doubting) BeginDoubts(charset Charset, block, text []byte) {
	d.text, d.found, d.looks = text, d.found[:0], maxLooks
	switch {
	case len(text) >= 4 && (text[0] == 0) != (text[1] == 0) && (text[2] == 0) == (text[0] == 0) && (text[3] == 0) == (text[1] == 0):
		name := "UTF-16LE"
		if text[0] == 0 {
			name = "UTF-16BE"
		}
		d.Raise(0, Doubt{Kind: "encoding", Sweeping: true,
			Cause: "every other byte is zero, as in UTF-16 without a byte-order mark", Fix: "set the option `encoding` to " + name})
	case charset.table != nil && len(text) > len(block) && utf8.Valid(block):
		d.Raise(max(0, bytes.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })), Doubt{Kind: "encoding",
			Cause: "the text is UTF-8, but is read in another encoding, which garbles it", Fix: "set the option `encoding` to UTF-8"})
	}
}

// EndDoubts lets go of the text.
func (d *Doubting) EndDoubts() { d.text = nil }

// Looks reports whether one more odd record is worth examining.
func (d *Doubting) Looks() bool {
	d.looks--
	return d.looks >= 0
}

// Raise keeps a doubt about the record at an offset of the text. One with no kind is none.
func (d *Doubting) Raise(offset int, doubt Doubt) {
	if doubt.Kind == "" || len(d.found) == maxDoubts ||
		slices.ContainsFunc(d.found, func(known Doubt) bool { return known.Sweeping || known.Kind == doubt.Kind }) {
		return
	}
	before := d.text[:offset]
	if doubt.Line = int64(bytes.Count(before, []byte{'\n'})); doubt.Line == 0 {
		doubt.Line = int64(bytes.Count(before, []byte{'\r'}))
	}
	if d.found = append(d.found, doubt); doubt.Sweeping {
		d.looks = 0
	}
}

// RaiseNotUTF8 raises a doubt if the text from one offset to another is not UTF-8, and reports whether it is not.
func (d *Doubting) RaiseNotUTF8(from, to int, outcome string) bool {
	for at := from; at < to; {
		r, size := utf8.DecodeRune(d.text[at:to])
		if r == utf8.RuneError && size == 1 {
			d.Raise(at, Doubt{Kind: "encoding", Cause: "the text is not UTF-8, so " + outcome,
				Fix: "set the option `encoding` to the file's, such as windows-1252 or ISO-8859-1"})
			return true
		}
		at += size
	}
	return false
}

// MalformedDoubt is the doubt about a fault with no known cause. There is none if the query deals with malformed records itself.
func (t Tolerance) MalformedDoubt(fault error) Doubt {
	if fault == nil || t.Mode != Permissive || t.Corrupt >= 0 {
		return Doubt{}
	}
	return Doubt{Kind: "malformed", Cause: "a record is malformed, and what cannot be read of it is NULL: " + fault.Error(),
		Fix: "correct the file or the schema, or set the option `mode` to DROPMALFORMED or FAILFAST"}
}
