package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// codec is a kind of compression whose streams may be joined end to end.
type codec struct {
	extension     string
	newReader     func(io.Reader) (io.ReadCloser, error)
	newCompressor func() (compressor, error)
	packers       sync.Pool
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// maxZstdWindow bounds the memory that a frame's header can ask for. The zstd program stops at the same size.
const maxZstdWindow = 128 << 20

func unpackError(err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fmt.Errorf("its zstd window is larger than the limit of %d MiB, or it is damaged. Compress it again without --long", maxZstdWindow>>20)
	}
	return fmt.Errorf("its compressed data is cut or damaged: %w", err)
}

var (
	gzipCodec = &codec{
		extension:     ".gz",
		newReader:     func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
		newCompressor: func() (compressor, error) { return gzip.NewWriter(nil), nil },
	}
	zstdCodec = &codec{
		extension: ".zst",
		newReader: func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		},
		newCompressor: func() (compressor, error) {
			return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(blockBytes))
		},
	}
)

// packer compresses each block as a stream of its own, so that an open file holds no compressor.
type packer struct {
	compressor
	packed bytes.Buffer
}

// borrowPacker returns a packer, which goes back to c.packers.
func (c *codec) borrowPacker() (*packer, error) {
	if idle, ok := c.packers.Get().(*packer); ok {
		return idle, nil
	}
	compressor, err := c.newCompressor()
	return &packer{compressor: compressor}, err
}

// pack's result is valid until the next call.
func (p *packer) pack(block []byte) ([]byte, error) {
	p.packed.Reset()
	p.Reset(&p.packed)
	if _, err := p.Write(block); err != nil {
		return nil, err
	}
	err := p.Close()
	return p.packed.Bytes(), err
}

// codecOf returns the codec that a file's name asks for, or nil.
func codecOf(file string) (*codec, error) {
	switch extension := strings.ToLower(path.Ext(file)); extension {
	case ".gz", ".gzip":
		return gzipCodec, nil
	case ".zst", ".zstd":
		return zstdCodec, nil
	case ".bz2", ".deflate", ".lz4", ".snappy", ".lzo", ".xz", ".br", ".zip":
		return nil, fmt.Errorf("%s compression is not supported. Use gzip or zstd, or leave the file out with pathGlobFilter", extension[1:])
	}
	return nil, nil
}

var bzip2Start = regexp.MustCompile(`^BZh[1-9]1AY&SY`)

// checkNotCompressed refuses the first bytes of a file that is compressed although its name does not say so.
func checkNotCompressed(start []byte) error {
	head := string(start[:min(len(start), 16)])
	var kind string
	switch {
	case strings.HasPrefix(head, "\x1f\x8b\x08"):
		kind = "gzip"
	case strings.HasPrefix(head, "\x28\xb5\x2f\xfd"):
		kind = "zstd"
	case strings.HasPrefix(head, "PK\x03\x04"):
		kind = "zip"
	case strings.HasPrefix(head, "\xfd7zXZ\x00"):
		kind = "xz"
	case strings.HasPrefix(head, "\x04\x22\x4d\x18"):
		kind = "lz4"
	case strings.HasPrefix(head, "PAR1\x15"):
		kind = "Parquet"
	case bzip2Start.MatchString(head):
		kind = "bzip2"
	default:
		return nil
	}
	return fmt.Errorf("it holds %s data, not text. Replace its content with the text; "+
		"a compressed file is read only if its name ends in .gz or .zst", kind)
}
