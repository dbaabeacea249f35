package jsonfmt

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestMarksAgreeWithThePortableCodeAndTheWordScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m marks
	for length := range 700 {
		text := bytes.Repeat([]byte{'a'}, length)
		for range length / (1 + random.IntN(200)) {
			text[random.IntN(length)] = byte(random.Int())
		}
		text = append(text, '\n')
		want := make(marks, len(text)/8+16)
		markPortable(want, text)
		if useMarks {
			if m = m.of(text); !bytes.Equal(m[:(len(text)+7)/8], want[:(len(text)+7)/8]) {
				t.Fatalf("the marks of %q differ", text)
			}
		}
		in := newInput(append(text, make([]byte, padding)...))
		for i := range text {
			if got := want.plain(i); got != in.plain(i) {
				t.Fatalf("in %q from %d the marks stop at %d, and the scan at %d", text, i, got, in.plain(i))
			}
		}
	}
}
