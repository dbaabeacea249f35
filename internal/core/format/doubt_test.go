package format_test

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/options"
)

func TestDoubtsLieWithinAnyFile(t *testing.T) {
	pieces := []string{
		"k", "v", "d", "V", ",", ",", ";", "\t", "\n", "\n", "\r", "\r\n", `"`, `""`, `\`, " ", "#", "sep=", "1", "1,5", "NA", "45292", "1/2/2024",
		"\xE9", "é", "\x00", "\xEF\xBB\xBF", "\xFF\xFE", "{", "}", "{}", "[", "]", `{"v":`, `{"K":`, `{"d":`, `"1,5"}`, "//",
	}
	random, schema := rand.New(rand.NewPCG(5, 6)), mustSchema(t, "k STRING, v DECIMAL(5,1), d DATE")
	for _, c := range []fileCase{
		{Format: "csv"}, {Format: "csv", Options: settings{"header": "true", "comment": "#", "encoding": "latin1"}},
		{Format: "csv", Options: settings{"header": "true", "multiLine": "true"}}, {Format: "csv", Options: settings{"sep": ",,", "lineSep": ";"}},
		{Format: "json"}, {Format: "json", Options: settings{"multiLine": "true", "allowComments": "true"}},
	} {
		reader, err := readers[c.Format](schema, options.New(c.Options), time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		decoder, kinds := reader.NewDecoder(allColumns(schema)), map[string]bool{}
		for range 10_000 {
			var file []byte
			for range random.IntN(24) {
				file = append(file, pieces[random.IntN(len(pieces))]...)
			}
			if _, err := decoder.Decode(file, true, discard); err != nil {
				t.Fatalf("%q: %v", file, err)
			}
			ends := int64(bytes.Count(file, []byte("\n")) + bytes.Count(file, []byte("\r")))
			for _, doubt := range decoder.(format.Doubter).Doubts() {
				if kinds[doubt.Kind] = true; doubt.Line > ends || doubt.Cause == "" || doubt.Fix == "" {
					t.Fatalf("%q: %+v", file, doubt)
				}
			}
		}
		if len(kinds) < 4 {
			t.Errorf("%s %v: only %v were raised", c.Format, c.Options, kinds)
		}
	}
}
