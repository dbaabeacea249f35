package jsonfmt

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// marks has a bit for each byte of a text at which input.plain stops, so that finding a string's end takes no loop.
type marks []byte

// markWidth is the bytes of text that the vector code takes at once.
const markWidth = 64

// of returns the marks of a text, in the memory of m, followed by a word of set bits.
func (m marks) of(text []byte) marks {
	size := (len(text) + 7) / 8
	m = slices.Grow(m[:0], size+8)[:size+8]
	whole := len(text) &^ (markWidth - 1)
	markVector(m, text[:whole])
	markPortable(m[whole/8:], text[whole:])
	binary.LittleEndian.PutUint64(m[size:], ^uint64(0))
	return m
}

func markPortable(out, text []byte) {
	clear(out[:(len(text)+7)/8])
	for i, c := range text {
		if c == '"' || c == '\\' || int8(c) < ' ' {
			out[i/8] |= 1 << (i % 8)
		}
	}
}

// plain is input.plain for the text that the marks were made of.
func (m marks) plain(i int) int {
	for ; ; i = i&^7 + 64 {
		if word := *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(m)), i>>3)) >> (i & 7); word != 0 {
			return i + bits.TrailingZeros64(word)
		}
	}
}
