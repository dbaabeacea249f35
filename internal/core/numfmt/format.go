// Package numfmt prints and parses numbers as Java does, without allocating.
package numfmt

import (
	"bytes"
	"math"
	"strconv"
)

// AppendDouble writes x as Java 17's Double.toString does, except for the few numbers (some powers
// of two, and some between 1e21 and 1e26) where that has a needless or wrong last digit, as Java 19 has not.
func AppendDouble(dst []byte, x float64) []byte { return appendFloat(dst, x, 64) }

// AppendFloat is AppendDouble for Float.toString.
func AppendFloat(dst []byte, x float32) []byte { return appendFloat(dst, float64(x), 32) }

func appendFloat(dst []byte, x float64, bitSize int) []byte {
	if math.IsNaN(x) {
		return append(dst, "NaN"...)
	}
	if math.Signbit(x) {
		dst, x = append(dst, '-'), -x
	}
	switch {
	case math.IsInf(x, 0):
		return append(dst, "Infinity"...)
	case x < 1e7 && x == math.Trunc(x):
		return append(strconv.AppendInt(dst, int64(x), 10), ".0"...)
	case x < 1e7 && x >= 1e-3:
		return strconv.AppendFloat(dst, x, 'f', -1, bitSize)
	}
	var buffer [32]byte
	digits, exponent := significantDigits(buffer[:0], x, bitSize)
	dst = append(append(dst, digits[0], '.'), digits[1:]...)
	if len(digits) == 1 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(append(dst, 'E'), int64(exponent), 10)
}

// significantDigits returns the digits of a positive number and the power of ten of the first.
func significantDigits(buffer []byte, x float64, bitSize int) (digits []byte, exponent int) {
	if x < 1<<63 && x == math.Trunc(x) {
		return integerDigits(buffer, x, bitSize)
	}
	text := strconv.AppendFloat(buffer, x, 'e', -1, bitSize)
	if text[1] == 'e' { // Java takes the nearest two digits, which shows in the smallest numbers
		text = strconv.AppendFloat(buffer, x, 'e', 1, bitSize)
	}
	mark := bytes.IndexByte(text, 'e')
	power, _ := ParseInt(text[mark+1:])
	text[1] = text[0]
	return text[1:mark], int(power)
}

// integerDigits keeps more digits than the shortest form has: Java 17 rounds away
// only those that are worth less than a quarter of the gap to the next number.
func integerDigits(buffer []byte, x float64, bitSize int) (digits []byte, exponent int) {
	precision := 53
	if bitSize == 32 {
		precision = 24
	}
	unit := uint64(1)
	if spare := math.Ilogb(x) - precision - 1; spare > 0 {
		for unit*10 <= 1<<spare {
			unit *= 10
		}
	}
	digits = strconv.AppendUint(buffer, (uint64(x)+unit/2)/unit*unit, 10)
	return bytes.TrimRight(digits, "0"), len(digits) - 1
}
