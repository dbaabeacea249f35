package parquetfmt

import (
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

const (
	// boundedIDs is added to a codec's id in a footer that is read. The library's table of codecs
	// belongs to the whole process, so the bounded ones go beside its own.
	boundedIDs = 0x53504b00
	// trustedPageBytes is allowed whatever the footer says, since some writers get its totals wrong.
	trustedPageBytes = 16 << 20
)

// boundedCodecs would otherwise allocate what a page's content asks for, and not what its header says.
var boundedCodecs = registerBounded(compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Brotli)

func registerBounded(ids ...compress.Compression) []compress.Compression {
	for _, id := range ids {
		if codec, err := compress.GetCodec(id); err == nil {
			compress.RegisterCodec(id+boundedIDs, boundedCodec{codec, id})
		}
	}
	return ids
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// boundedCodec decodes into the buffer that it is given, and never into a larger one.
type boundedCodec struct {
	compress.Codec
	id compress.Compression
}

func (c boundedCodec) DecodeWithError(dst, src []byte) ([]byte, error) {
	if dst == nil {
		dst = []byte{} // to the library, nil means no limit
	}
	switch c.id {
	case compress.Codecs.Snappy:
		if size, err := snappy.DecodedLen(src); err == nil && size > len(dst) {
			return nil, fmt.Errorf("it claims %d bytes, and its header %d", size, len(dst))
		}
	case compress.Codecs.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return decoder.DecodeAll(src, dst[:0])
	}
	return compress.Decode(c.Codec, dst, src)
}

// pageLimit returns the most that a page's header may claim: no page is larger than its column.
func (r *groupRead) pageLimit(group int) int64 {
	limit := int64(trustedPageBytes)
	for _, leaf := range r.leaves {
		limit = max(limit, r.meta.RowGroups[group].Columns[leaf.index].MetaData.TotalUncompressedSize)
	}
	return min(limit, maxPageBytes)
}
