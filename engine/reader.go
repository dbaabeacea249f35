package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/ast"
	"github.com/sparkline/sparkline/internal/core/chunkio"
	"github.com/sparkline/sparkline/internal/core/sparkconf"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/sqlparse"
)

// optionSet holds options, whose names ignore letter case. It is never changed.
type optionSet map[string]string

// with returns the set with more options, which replace those of the same name.
func (o optionSet) with(more map[string]string) optionSet {
	next := optionSet{}
	maps.Copy(next, o)
	for _, name := range slices.Sorted(maps.Keys(more)) {
		maps.DeleteFunc(next, func(known, _ string) bool { return strings.EqualFold(known, name) })
		next[name] = more[name]
	}
	return next
}

// cut returns an option's value, and the set without it.
func (o optionSet) cut(name string) (value string, rest optionSet, found bool) {
	rest = optionSet{}
	for known, v := range o {
		if strings.EqualFold(known, name) {
			value, found = v, true
		} else {
			rest[known] = v
		}
	}
	return value, rest, found
}

func optionError(option, class, format string, args ...any) error {
	return &connector.OptionError{Option: option, Err: sqlerr.New(class, format, args...)}
}

// readSpec is what the two readers have in common.
type readSpec struct {
	session      *Session
	name, format string
	schema       data.Schema
	options      optionSet
	err          error
}

func (r *readSpec) setSchema(ddl string) {
	schema, err := sqlparse.Schema(ddl)
	r.schema, r.err = schema, cmp.Or(r.err, err)
}

func (r *readSpec) config() connector.Config {
	return connector.Config{Options: r.options.with(nil), Schema: r.schema, Conf: maps.Clone(r.session.settings.Values)}
}

// checkUnconfigured refuses settings that a ready-made connector would ignore.
func (r *readSpec) checkUnconfigured() error {
	if r.format != "" || r.schema != nil || len(r.options) > 0 {
		return sqlerr.New("", "From takes a ready-made connector, which would ignore Format, Schema and Option. Remove them, or use Load.")
	}
	return nil
}

// frame returns the DataFrame of the input that build makes.
func (r *readSpec) frame(fallbackName string, build func() (input, error)) (df *DataFrame) {
	df = &DataFrame{session: r.session, err: cmp.Or(r.session.err, r.err)}
	if df.err != nil {
		return df
	}
	defer r.session.refuse(&df.err)
	in, err := build()
	if faulty, ok := in.source.(interface{ Err() error }); ok && err == nil {
		err = faulty.Err()
	}
	if err != nil {
		df.err = err
		return df
	}
	leaf := &ast.Input{Name: cmp.Or(r.name, strings.ToLower(r.format), fallbackName), Streaming: in.source != nil}
	var hidden data.Schema
	switch {
	case in.source != nil:
		leaf.Schema, hidden = in.source.Schema(), chunkio.HiddenColumns(in.source)
	case in.table != nil:
		leaf.Schema, hidden = in.table.Schema(), chunkio.HiddenColumns(in.table)
	default:
		df.err = sqlerr.New("", "The %s is nil.", fallbackName)
	}
	in.format = strings.ToLower(r.format)
	leaf.Schema, leaf.Hidden = slices.Concat(leaf.Schema, hidden), len(hidden)
	df.relation, df.inputs = leaf, inputs{leaf: in}
	return df
}

// DataStreamReader makes a streaming DataFrame. It is immutable: each method returns a new reader.
type DataStreamReader struct{ spec readSpec }

// Name sets the source's name in plans, spans and metrics. The default is its format's.
func (r DataStreamReader) Name(name string) DataStreamReader {
	r.spec.name = name
	return r
}

// Format names a format that was registered with [WithFormats].
func (r DataStreamReader) Format(name string) DataStreamReader {
	r.spec.format = name
	return r
}

// Schema sets the columns, as in "id BIGINT, name STRING".
func (r DataStreamReader) Schema(ddl string) DataStreamReader {
	r.spec.setSchema(ddl)
	return r
}

// Option sets one of the format's options. Names ignore letter case; an unknown one is refused.
func (r DataStreamReader) Option(name, value string) DataStreamReader {
	return r.Options(map[string]string{name: value})
}

// Options sets several options.
func (r DataStreamReader) Options(options map[string]string) DataStreamReader {
	r.spec.options = r.spec.options.with(options)
	return r
}

// Load returns the stream that the format makes of the schema and options. Nothing is read yet.
func (r DataStreamReader) Load() *DataFrame {
	return r.spec.frame("source", func() (in input, err error) {
		format, err := r.spec.session.format(r.spec.format, "streaming source", func(f connector.Format) bool { return f.Source != nil })
		if err == nil {
			in.source, err = format.Source(r.spec.config())
		}
		return in, err
	})
}

// From returns the stream of a ready-made source. Each call gives a source of its own, with its own offsets.
// If the source has a method Err() error, as a memory stream does, that error is the DataFrame's.
func (r DataStreamReader) From(source connector.Source) *DataFrame {
	return r.spec.frame("source", func() (input, error) { return input{source: source}, r.spec.checkUnconfigured() })
}

// DataFrameReader makes a static DataFrame, to join with a stream. A query reads the rows when
// it starts. With the option refreshInterval, such as "5 minutes", it reads them again before a
// batch once they are that old, and keeps the old rows if that fails.
//
// It is immutable: each method returns a new reader.
type DataFrameReader struct{ spec readSpec }

// Name sets the table's name in plans and metrics. The default is its format's.
func (r DataFrameReader) Name(name string) DataFrameReader {
	r.spec.name = name
	return r
}

// Format names a format that was registered with [WithFormats].
func (r DataFrameReader) Format(name string) DataFrameReader {
	r.spec.format = name
	return r
}

// Schema sets the columns, as in "id BIGINT, name STRING".
func (r DataFrameReader) Schema(ddl string) DataFrameReader {
	r.spec.setSchema(ddl)
	return r
}

// Option sets refreshInterval or one of the format's options. Names ignore letter case; an unknown one is refused.
func (r DataFrameReader) Option(name, value string) DataFrameReader {
	return r.Options(map[string]string{name: value})
}

// Options sets several options.
func (r DataFrameReader) Options(options map[string]string) DataFrameReader {
	r.spec.options = r.spec.options.with(options)
	return r
}

// Load returns the table that the format makes of the schema and options. Nothing is read yet.
func (r DataFrameReader) Load() *DataFrame {
	return r.frame(func(spec readSpec) (connector.Table, error) {
		format, err := spec.session.format(spec.format, "static table", func(f connector.Format) bool { return f.Table != nil })
		if err != nil {
			return nil, err
		}
		return format.Table(spec.config())
	})
}

// From returns the rows of a ready-made table.
func (r DataFrameReader) From(table connector.Table) *DataFrame {
	return r.frame(func(spec readSpec) (connector.Table, error) { return table, spec.checkUnconfigured() })
}

func (r DataFrameReader) frame(build func(readSpec) (connector.Table, error)) *DataFrame {
	return r.spec.frame("table", func() (in input, err error) {
		spec := r.spec
		if in.refreshInterval, spec.options, err = cutRefreshInterval(spec.options); err == nil {
			in.table, err = build(spec)
		}
		return in, err
	})
}

func cutRefreshInterval(options optionSet) (time.Duration, optionSet, error) {
	const name = "refreshInterval"
	text, rest, found := options.cut(name)
	if !found {
		return 0, rest, nil
	}
	interval, err := sparkconf.ParseDuration(text)
	if err == nil && interval == 0 {
		err = sqlerr.New("", "It must be above zero. Leave it out to read the table once.")
	}
	if err != nil {
		return 0, nil, optionError(name, "", "The option `%s` is wrong. %w", name, err)
	}
	return interval, rest, nil
}
