package file

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"weak"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/internal/builtin"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/chunkio"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
)

func init() {
	builtin.ColumnarFiles = func(columnar format.Columnar) connector.Format {
		return (&fileFormat{name: columnar.Name, newWriter: columnar.NewWriter, columnar: &columnar}).public()
	}
}

// inferSchema returns the schema of the first file that is not empty.
func (in *input) inferSchema() (data.Schema, error) {
	files, err := in.listAll()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if info, err := file.fs.Stat(file.path); err == nil && info.Size == 0 {
			continue
		}
		opened, err := file.fs.Open(file.path)
		if err != nil {
			return nil, cannotRead(file.location, err)
		}
		schema, err := in.format.columnar.Infer(opened, opened.Size())
		_ = opened.Close()
		if err != nil {
			return nil, cannotRead(file.location, err)
		}
		return schema, nil
	}
	return nil, sqlerr.New("UNABLE_TO_INFER_SCHEMA", "%s has no %s file to take a schema from. Give one, as in `id BIGINT, name STRING`.",
		in.root, in.format.name)
}

// groupedFile is a columnar file. Its footer stays only while a split is read, so a batch's memory does not grow with its files.
type groupedFile struct {
	*plannedFile
	mu     sync.Mutex
	footer weak.Pointer[format.Groups]
}

func (f *groupedFile) open(in io.ReaderAt) (*format.Groups, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.footer.Value(); known != nil {
		return known, nil
	}
	groups, err := f.groupReader.Open(in, f.info.Size, f.toDecode)
	if err != nil {
		return nil, err
	}
	f.footer = weak.Make(&groups)
	return &groups, nil
}

// groupSplits returns a split for each row group.
func (f *plannedFile) groupSplits(wanted data.Schema) ([]connector.Split, error) {
	if f.info.Size == 0 {
		return nil, nil
	}
	in, err := f.openFile()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	file := &groupedFile{plannedFile: f}
	groups, err := file.open(in)
	if err != nil {
		return nil, err
	}
	splits := make([]connector.Split, (*groups).Len())
	var firstRow int64
	for group := range splits {
		splits[group] = builtin.Split(wanted, &groupSplit{file, group, firstRow})
		firstRow += (*groups).Rows(group)
	}
	return splits, nil
}

type groupSplit struct {
	file     *groupedFile
	group    int
	firstRow int64
}

func (s *groupSplit) ReadChunks(ctx context.Context, emit func(*vector.Chunk) error) (chunkio.ReadStats, error) {
	if s.file.hasMetadata {
		emit = numberRows(s.firstRow, emit)
	}
	read := (&split{file: s.file.plannedFile}).newRead(ctx, emit)
	return read.result(s.read(read.complete))
}

func (s *groupSplit) read(emit func(*vector.Chunk) error) error {
	in, err := s.file.openFile()
	if err != nil {
		return err
	}
	defer in.Close()
	if in.Size() != s.file.info.Size {
		return errChanged
	}
	groups, err := s.file.open(in)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(groups)
	if s.group >= (*groups).Len() {
		return errChanged
	}
	return (*groups).Read(in, s.group, emit)
}

var errChanged = errors.New("it changed while it was read. Write each file under a hidden name, and rename it when it is whole")
