package main

import "strconv"

// dice is a SplitMix64 sequence.
type dice uint64

// diceFor gives the sequence that belongs to item i of one kind of thing.
func diceFor(kind byte, i int) *dice {
	d := dice(seed<<8 | uint64(kind))
	d = dice(d.next() + uint64(i))
	d = dice(d.next())
	return &d
}

func (d *dice) next() uint64 {
	*d += 0x9e3779b97f4a7c15
	z := uint64(*d)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (d *dice) below(n int) int              { return int(d.next() % uint64(n)) }
func (d *dice) pick(from []string) string    { return from[d.below(len(from))] }
func (d *dice) name(of string, n int) string { return of + strconv.Itoa(d.below(n)) }

// amount is a multiple of 0.25, so sums are exact in any order.
func (d *dice) amount() float64 { return float64(1+d.below(2000)) / 4 }

// eventTime places event i of n in the span, a little out of order.
func (d *dice) eventTime(i, n int) int { return startTime + i*span/n + d.below(maxJitter) }

func (d *dice) uuid() string {
	const digits = "0123456789abcdef"
	text := []byte("xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx")
	var bits uint64
	for i, c := range text {
		if i%16 == 0 {
			bits = d.next()
		}
		if c == 'x' {
			text[i], bits = digits[bits&15], bits>>4
		}
	}
	return string(text)
}

// letters is a word of n letters.
func (d *dice) letters(n int) string {
	word := make([]byte, n)
	for i := range word {
		word[i] = byte('a' + d.below(26))
	}
	return string(word)
}
