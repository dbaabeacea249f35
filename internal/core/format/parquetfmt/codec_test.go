package parquetfmt

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/chunkio"
	"github.com/sparkline/sparkline/internal/core/vector"
)

func TestCodecsKeepToTheSizeInThePagesHeader(t *testing.T) {
	page := bytes.Repeat([]byte("page"), 1<<16)
	for _, id := range boundedCodecs {
		codec := must(compress.GetCodec(id + boundedIDs))
		packed := codec.Encode(nil, page)
		if got, err := compress.Decode(codec, make([]byte, len(page)), packed); err != nil || !bytes.Equal(got, page) {
			t.Errorf("%s: a sound page gave %d bytes, %v", id, len(got), err)
		}
		for _, dst := range [][]byte{nil, make([]byte, 100)} {
			if got, err := compress.Decode(codec, dst, packed); err == nil {
				t.Errorf("%s: a page of %d bytes gave %d", id, len(dst), len(got))
			}
		}
	}
}

func TestAPageThatClaimsGigabytesIsRefusedUnread(t *testing.T) {
	columns := ddl("s STRING")
	rows := vector.NewChunk(columns)
	must(0, chunkio.AppendRows(rows, columns, data.Row{"the only value"}))
	content := write(newWriter(columns, "snappy"), nil, rows)
	// Before the value come its length, the levels if any, a literal's tag, and the length of the page.
	at := bytes.Index(content, []byte("the only value"))
	for at > 0 && (content[at-1] == 0 || content[at] != (content[at-1]-1)<<2) {
		at--
	}
	copy(content[at-1:], "\xff\xff\xff\xff\x07")
	if _, err := read(content, columns); !strings.Contains(fmt.Sprint(err), "claims 2147483647 bytes") {
		t.Errorf("got %v", err)
	}
}
