//go:build !amd64

package jsonfmt

var useMarks = false

func markVector(out, text []byte) { markPortable(out, text) }
