// Package schema infers the schema of JSON, CSV and Parquet files. It reads them through the file connector's
// tables, so it sees the files, the compression and the partition folders that a source would.
package schema

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/format/csvfmt"
	"github.com/sparkline/sparkline/internal/core/format/jsonfmt"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/sparkconf"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
)

// Request says which files to read, and how.
type Request struct {
	Path string
	// Format is json, csv or parquet; if it is empty, the files decide.
	Format string
	// Options are those of the format's source.
	Options map[string]string
	// Records is how many lines to read; 0 reads all.
	Records int64
	// Formats must hold text and parquet.
	Formats []connector.Format
}

// Result is a schema, and what a source needs beside it.
type Result struct {
	Schema data.Schema
	Format string
	// Guessed holds the options that the files call for and the request lacks.
	Guessed map[string]string
	// Warning tells of malformed records, if there were any.
	Warning string
}

// Infer reads the files and returns the schema that Spark would infer.
func Infer(ctx context.Context, request Request) (Result, error) {
	if request.Format == "" || request.Format == "parquet" {
		table, err := request.table("parquet", nil, request.Options)
		if err == nil {
			return Result{Schema: table.Schema(), Format: "parquet"}, nil
		}
		if request.Format == "parquet" || request.holdsParquet(ctx) {
			return Result{}, err
		}
	}
	result, err := request.guess(ctx)
	if err != nil {
		return result, err
	}
	request.Options = with(request.Options, result.Guessed)
	// The format's own table refuses what a source would.
	if _, err := request.table(result.Format, lineSchema, request.Options); err != nil {
		return result, err
	}
	files, err := request.open()
	if err != nil {
		return result, err
	}
	if result.Format == "json" {
		result.Schema, result.Warning, err = inferJSON(ctx, files, options.New(request.Options))
	} else {
		result.Schema, err = inferCSV(ctx, files, options.New(request.Options))
	}
	if err != nil {
		return result, err
	}
	if len(result.Schema) == 0 {
		return result, request.nothingToInfer()
	}
	inFolders := func(field data.Field) bool { return files.partitions().Index(field.Name) >= 0 }
	result.Schema = append(slices.DeleteFunc(result.Schema, inFolders), files.partitions()...)
	return result, checkDistinct(result.Schema)
}

func (r Request) nothingToInfer() error {
	return sqlerr.New("UNABLE_TO_INFER_SCHEMA", "%s holds no record with a field. Name a file or folder that has some.", r.Path)
}

func with(options, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, options)
	maps.Copy(all, more)
	return all
}

func (r Request) table(name string, schema data.Schema, options map[string]string) (connector.Table, error) {
	at := slices.IndexFunc(r.Formats, func(f connector.Format) bool { return f.Name == name && f.Table != nil })
	if at < 0 {
		return nil, fmt.Errorf("this program has no %s format", name)
	}
	return r.Formats[at].Table(connector.Config{
		Options: with(options, map[string]string{"path": r.Path}), Schema: schema, Conf: map[string]string{sparkconf.TimeZoneKey: "UTC"},
	})
}

func inferJSON(ctx context.Context, files *textFiles, opts *options.Set) (schema data.Schema, warning string, err error) {
	inference := jsonfmt.NewInference(opts, time.UTC)
	tolerance, _ := format.ReadTolerance(nil, opts)
	var malformed int
	var first error
	err = files.each(ctx, func(file string, record []byte) error {
		if fault := inference.Add(record); fault != nil {
			if malformed++; first == nil {
				first = fmt.Errorf("%.80q in %s: %w", record, file, fault)
			}
			if tolerance.Mode == format.FailFast {
				return format.Malformed(first)
			}
		}
		return nil
	})
	schema = inference.Schema()
	switch {
	case err != nil || malformed == 0:
		return schema, "", err
	case len(schema) == 0:
		return nil, "", sqlerr.New("UNABLE_TO_INFER_SCHEMA", "no record is a JSON object, such as %v. "+
			"If a record spans lines, add --option multiLine=true; if the files are not JSON, set --format.", first)
	}
	if name := opts.String("columnNameOfCorruptRecord", "_corrupt_record"); tolerance.Mode == format.Permissive && schema.Index(name) < 0 {
		schema = append(schema, data.Field{Name: name, Type: data.String})
		slices.SortFunc(schema, func(a, b data.Field) int { return cmp.Compare(a.Name, b.Name) })
	}
	return schema, fmt.Sprintf("malformed records: %d. The first is %v", malformed, first), nil
}

func inferCSV(ctx context.Context, files *textFiles, opts *options.Set) (data.Schema, error) {
	inference, err := csvfmt.NewInference(opts, time.UTC)
	if err != nil {
		return nil, err
	}
	err = files.each(ctx, func(_ string, record []byte) error {
		files.addCSV(inference, record)
		return nil
	})
	return inference.Schema(), err
}

func (f *textFiles) addCSV(inference *csvfmt.Inference, record []byte) {
	if f.multiLine {
		inference.AddFile(record, f.lineSep)
	} else {
		inference.Add(record)
	}
}

func checkDistinct(schema data.Schema) error {
	seen := map[string]string{}
	for _, field := range schema {
		key := strings.ToLower(field.Name)
		if other, twice := seen[key]; twice {
			return sqlerr.New("COLUMN_ALREADY_EXISTS", "the files have the columns `%s` and `%s`, but names ignore letter case. "+
				"Rename one, or write a schema with only one of them.", other, field.Name)
		}
		seen[key] = field.Name
		if err := checkDistinct(field.Type.Fields()); err != nil {
			return err
		}
	}
	return nil
}
