package format

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/sparkline/sparkline/internal/core/options"
)

// Charset is the encoding of a file. The zero value is UTF-8.
type Charset struct {
	wide   encoding.Encoding // of UTF-16 or UTF-32
	table  *charmap.Charmap  // of one byte for each character
	ascii  bool              // only the lower half of the table is valid
	marked bool              // files are written with a byte-order mark
}

var (
	utf16BE = Charset{wide: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	utf16LE = Charset{wide: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	utf32BE = Charset{wide: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}
	utf32LE = Charset{wide: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}

	charsets = map[string]Charset{
		"UTF8": {}, "USASCII": {table: charmap.ISO8859_1, ascii: true},
		"ISO88591": {table: charmap.ISO8859_1}, "LATIN1": {table: charmap.ISO8859_1},
		"WINDOWS1252": {table: charmap.Windows1252}, "CP1252": {table: charmap.Windows1252},
		"UTF16": {wide: utf16BE.wide, marked: true}, "UTF16BE": utf16BE, "UTF16LE": utf16LE,
		"UTF32": utf32BE, "UTF32BE": utf32BE, "UTF32LE": utf32LE,
	}
)

// ReadCharset reads the option encoding, and reports whether it is set.
func ReadCharset(opts *options.Set) (_ Charset, set bool) {
	const option = "encoding|charset"
	name, set := opts.Lookup(option)
	charset, known := charsets[strings.ToUpper(strings.NewReplacer("-", "", "_", "").Replace(name))]
	if set && !known {
		opts.Fail(option, "is %q. Set it to UTF-8, US-ASCII, ISO-8859-1, windows-1252, UTF-16, UTF-16BE, UTF-16LE or UTF-32.", name)
	}
	return charset, set
}

// DetectCharset returns the charset that a file's byte-order mark names, or else the fallback.
func DetectCharset(file []byte, fallback Charset) Charset {
	switch {
	case bytes.HasPrefix(file, []byte("\xFF\xFE\x00\x00")):
		return utf32LE
	case bytes.HasPrefix(file, []byte("\x00\x00\xFE\xFF")):
		return utf32BE
	case bytes.HasPrefix(file, []byte("\xFF\xFE")):
		return utf16LE
	case bytes.HasPrefix(file, []byte("\xFE\xFF")):
		return utf16BE
	}
	return fallback
}

// Wide reports whether a character takes several bytes even if it is ASCII, so that files cannot be split.
func (c Charset) Wide() bool { return c.wide != nil }

// Decode calls decode with a block as UTF-8, without the file's byte-order mark, and makes the offset
// of a *RecordError count the block's own bytes. The mark of UTF-16 or UTF-32 overrules the charset.
func (c Charset) Decode(block []byte, startsFile bool, decode func(text []byte) error) error {
	text, skipped := block, 0
	if startsFile {
		c = DetectCharset(block, c)
	}
	if startsFile && !c.Wide() {
		skipped = BOMLength(block)
		text = block[skipped:]
	}
	mark := 0
	switch {
	case c.Wide():
		var err error
		if text, err = c.wide.NewDecoder().Bytes(block); err != nil {
			return err
		}
		mark = BOMLength(text)
	case c.table != nil:
		text = c.fromTable(text)
	}
	err := decode(text[mark:])
	if record, ok := errors.AsType[*RecordError](err); ok {
		record.Offset = min(skipped+len(c.Encode(text[:min(mark+record.Offset, len(text))], 0)), len(block))
	}
	return err
}

func (c Charset) fromTable(text []byte) []byte {
	out := make([]byte, 0, len(text)+len(text)/8)
	for _, b := range text {
		switch {
		case b < utf8.RuneSelf:
			out = append(out, b)
		case c.ascii:
			out = utf8.AppendRune(out, utf8.RuneError)
		default:
			out = utf8.AppendRune(out, c.table.DecodeByte(b))
		}
	}
	return out
}

// AppendMark appends what starts a file in the charset.
func (c Charset) AppendMark(dst []byte) []byte {
	if c.marked {
		return append(dst, 0xFE, 0xFF)
	}
	return dst
}

// Encode returns buf with its UTF-8 text from start on in the charset. A character that this lacks becomes '?'.
func (c Charset) Encode(buf []byte, start int) []byte {
	if c.wide == nil && c.table == nil {
		return buf
	}
	out := bytes.Clone(buf[:start])
	if c.Wide() {
		encoded, _ := c.wide.NewEncoder().Bytes(buf[start:]) // it replaces what it cannot encode
		return append(out, encoded...)
	}
	for _, r := range string(buf[start:]) {
		b, ok := c.table.EncodeRune(r)
		if !ok || c.ascii && b >= utf8.RuneSelf {
			b = '?'
		}
		out = append(out, b)
	}
	return out
}

// DecodeRune is utf8.DecodeRune, except that, as in Java, a sequence that is cut
// short or encodes a surrogate is one error, and not one for each byte.
func DecodeRune(text []byte) (r rune, size int) {
	if r, size = utf8.DecodeRune(text); r != utf8.RuneError || size != 1 {
		return r, size
	}
	continues := func() bool { return size < len(text) && !utf8.RuneStart(text[size]) }
	for continues() && (!utf8.FullRune(text[:size+1]) || text[0] == 0xED && size < 3) {
		size++
	}
	return r, size
}

// AppendValid appends text, with U+FFFD for whatever is not UTF-8.
func AppendValid(dst, text []byte) []byte {
	if utf8.Valid(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		r, size := DecodeRune(text)
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}
