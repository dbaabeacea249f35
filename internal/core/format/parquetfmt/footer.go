package parquetfmt

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
)

const maxFooterBytes = 128 << 20

// footer is what a file says of itself.
type footer struct {
	meta *metadata.FileMetaData
	root *stored
	size int64
	// Spark wrote early dates, or early INT96 timestamps, in the Julian calendar.
	julian, julianInt96 bool
}

func badFooter(cause error) error {
	return sqlerr.New("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER",
		"it is not a whole Parquet file: %v. Write each file under a hidden name and rename it when it is whole, "+
			"or leave other files out with pathGlobFilter.", cause)
}

func readFooter(in io.ReaderAt, size int64) (f *footer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f, err = nil, badFooter(fmt.Errorf("its footer is damaged (%v)", cause))
		}
	}()
	var tail [8]byte
	if size < int64(len(magic)+len(tail)) {
		return nil, badFooter(errors.New("it is too short"))
	}
	if n, err := in.ReadAt(tail[:], size-8); n < len(tail) {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == "PARE":
		return nil, errors.New("it is encrypted, which is not supported. Write it without encryption")
	case string(tail[4:]) != magic:
		return nil, badFooter(errors.New("it does not end with " + magic))
	case length > min(size-8, maxFooterBytes):
		return nil, badFooter(fmt.Errorf("its footer claims %d bytes, more than the file or the limit of %d MiB", length, maxFooterBytes>>20))
	}
	content := make([]byte, length)
	if n, err := in.ReadAt(content, size-8-length); n < len(content) {
		return nil, err
	}
	f = &footer{size: size}
	if err = vetFooter(content); err == nil {
		f.meta, err = metadata.NewFileMetaData(content, nil)
	}
	if err != nil {
		return nil, badFooter(fmt.Errorf("its footer is damaged (%w)", err))
	}
	f.meta.SetSourceFileSize(size)
	f.meta.WriterVersion() // it is set on first use, and readers share the footer
	var rows int64
	for _, group := range f.meta.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || len(group.Columns) != f.meta.Schema.NumColumns() {
			return nil, badFooter(errors.New("a row group does not fit its schema"))
		}
		for _, column := range group.Columns {
			if column.MetaData != nil && slices.Contains(boundedCodecs, compress.Compression(column.MetaData.Codec)) {
				column.MetaData.Codec += boundedIDs
			}
		}
	}
	if rows != f.meta.NumRows {
		return nil, badFooter(fmt.Errorf("its row groups have %d rows, and its footer claims %d", rows, f.meta.NumRows))
	}
	keys := f.meta.KeyValueMetadata()
	if version := keys.FindValue(sparkVersionKey); version != nil {
		f.julian = *version < "3.0.0" || f.hasKey(sparkLegacyDatesKey)
		f.julianInt96 = *version < "3.1.0" || f.hasKey(sparkLegacyInt96Key)
	}
	f.root, err = describe(f.meta.Schema)
	return f, err
}

func (f *footer) hasKey(name string) bool {
	for _, pair := range f.meta.KeyValueMetadata() {
		if pair.Key == name {
			return true
		}
	}
	return false
}

// Infer returns the schema that Spark gives a file.
func Infer(in io.ReaderAt, size int64) (data.Schema, error) {
	f, err := readFooter(in, size)
	if err != nil {
		return nil, err
	}
	t, err := f.root.sqlType()
	if err != nil {
		return nil, err
	}
	if spark := f.meta.KeyValueMetadata().FindValue(sparkSchemaKey); spark != nil {
		t = withSparkTypes(t, json.RawMessage(*spark))
	}
	return t.Fields(), nil
}
