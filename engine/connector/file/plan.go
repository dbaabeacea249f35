package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/internal/builtin"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/cast"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// The sizes of splits are fixed, so that a batch has the same splits on any machine.
const (
	splitBytes      = 1 << 20
	storeSplitBytes = 8 << 20 // each is a request
)

func (in *input) newLayout(schema data.Schema) (*layout, error) {
	opts := options.New(in.options)
	result, err := in.format.newLayout(schema, opts, in.zone)
	return result, builtin.OptionError(cmp.Or(opts.Err(), err))
}

// layout says, for some wanted columns, which come from a file's records and which from its folders.
type layout struct {
	reader      format.Reader
	groupReader format.GroupReader // set in place of reader for a columnar format
	toDecode    []int              // the wanted columns of the reader's schema
	decoded     []int              // for each wanted column, its place in a decoder's chunk, or -1
	fromFolder  bool               // some are -1
	decoders    sync.Pool
}

// planner turns files into splits. It keeps the layouts, and so their decoders, from batch to batch.
type planner struct {
	*input
	logger  *slog.Logger
	layouts map[string]*layout
}

func (in *input) newPlanner(logger *slog.Logger) *planner {
	return &planner{input: in, logger: logger, layouts: map[string]*layout{}}
}

// plannedFile is what the splits of one file share.
type plannedFile struct {
	location
	*planner
	*layout
	info         vfs.Info
	origin       string
	codec        *codec           // nil if the file is not compressed
	constants    []*vector.Vector // one row for each wanted column that a folder gives, and for _metadata
	hasMetadata  bool
	doubts       fileDoubts
	startsNarrow atomic.Bool // it is known to have no byte-order mark of a wide charset
}

func (p *planner) splits(files []location, columns []int) ([]connector.Split, error) {
	var splits []connector.Split
	schema := p.schema
	if p.wantsMetadata(columns) {
		schema = slices.Concat(schema, p.HiddenColumns())
	}
	wanted := builtin.Pick(schema, columns)
	infos, err := statInBuckets(files)
	if err != nil {
		return nil, err
	}
	for i, at := range files {
		file, err := p.plan(at, infos[i], columns)
		if err == nil {
			splits, err = file.appendSplits(splits, wanted)
		}
		if err != nil {
			if err = p.readError(at, err); err != nil {
				return nil, err
			}
		}
	}
	return splits, nil
}

func (f *plannedFile) appendSplits(splits []connector.Split, wanted data.Schema) ([]connector.Split, error) {
	if f.groupReader != nil {
		groups, err := f.groupSplits(wanted)
		return append(splits, groups...), err
	}
	step := int64(splitBytes)
	if f.codec != nil || !f.reader.Splittable() {
		step = f.info.Size
	} else if vfs.IsStore(f.fs) {
		step = storeSplitBytes
	}
	for from := int64(0); from < f.info.Size; from += step {
		splits = append(splits, builtin.Split(wanted, &split{f, from, min(from+step, f.info.Size)}))
	}
	return splits, nil
}

func cannotRead(file location, err error) error { return fmt.Errorf("cannot read %s: %w", file, err) }

// readError names the file that err is about. It returns nil for a missing file that may be skipped.
func (p *planner) readError(file location, err error) error {
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return cannotRead(file, err)
	case p.ignoreMissing:
		p.logger.Warn("skipped a file that no longer exists", "file", file.String())
		return nil
	}
	return sqlerr.New("FAILED_READ_FILE.FILE_NOT_EXIST",
		"%s was removed before it was read. Put it back, or set the option ignoreMissingFiles to go on without it.", file)
}

func (p *planner) plan(at location, known *vfs.Info, columns []int) (file *plannedFile, err error) {
	file = &plannedFile{location: at, planner: p, origin: at.logURL()}
	if known != nil {
		file.info = *known
	} else if file.info, err = at.fs.Stat(at.path); err != nil {
		return nil, err
	}
	if file.codec, err = p.format.codecOf(at.path); err != nil {
		return nil, err
	}
	values, err := p.folderValues(at)
	if err != nil {
		return nil, err
	}
	if file.hasMetadata = p.wantsMetadata(columns); file.hasMetadata {
		values = append(values, file.metadata())
	}
	file.constants = builtin.Pick(values, columns)
	file.layout, err = p.layoutFor(values, columns)
	return file, err
}

// folderValues returns, for each column of the schema, the value that a file's folders give it, or nil if they give none.
// A partition folder that came after the query started fills its column too, which stays where it is.
func (in *input) folderValues(file location) ([]*vector.Vector, error) {
	values := make([]*vector.Vector, len(in.schema))
	for _, value := range in.partitionsOf(file.path) {
		at := in.schema.Index(value.column)
		if at < 0 {
			return nil, fmt.Errorf("it lies in a folder for the partition column `%s`, which the query did not have when it started. "+
				"Add the column to the schema", value.column)
		}
		t := in.schema[at].Type
		if values[at] = vector.New(t); value.isNull() {
			continue
		}
		text := vector.New(data.String)
		text.AppendString(value.text)
		if t.Kind() == data.KindString {
			values[at] = text
		} else if t.Kind() == data.KindNull || !cast.Allowed(data.String, t, cast.ANSI) ||
			cast.NewConverter(data.String, t, cast.ANSI, in.partitionZone)(text, values[at]) != nil {
			return nil, sqlerr.New("INVALID_PARTITION_VALUE", "the folder's value %q does not fit the column `%s` of type %s. "+
				"Rename the folder, or change the column's type in the schema.", value.text, value.column, t)
		}
	}
	for at, field := range in.schema {
		if values[at] == nil && at >= len(in.schema)-in.partitions {
			values[at] = vector.New(field.Type)
		}
		if values[at] != nil && values[at].Len() == 0 {
			values[at].AppendNull()
		}
	}
	return values, nil
}

func (p *planner) layoutFor(folderValues []*vector.Vector, columns []int) (*layout, error) {
	var stored []int
	for at, value := range folderValues {
		if value == nil {
			stored = append(stored, at)
		}
	}
	key := fmt.Sprint(stored, columns)
	if known := p.layouts[key]; known != nil {
		return known, nil
	}
	result, err := p.newLayout(builtin.Pick(p.schema, stored))
	if err != nil {
		return nil, err
	}
	for _, column := range columns {
		if at := slices.Index(stored, column); at >= 0 {
			result.decoded, result.toDecode = append(result.decoded, len(result.toDecode)), append(result.toDecode, at)
		} else {
			result.decoded, result.fromFolder = append(result.decoded, -1), true
		}
	}
	result.decoders.New = func() any { return result.reader.NewDecoder(result.toDecode) }
	p.layouts[key] = result
	return result, nil
}
