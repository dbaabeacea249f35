package format

import (
	"slices"
	"strings"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
)

// Mode says what becomes of a malformed record.
type Mode string

const (
	Permissive    Mode = "PERMISSIVE"    // it keeps what could be read, and the rest is NULL
	DropMalformed Mode = "DROPMALFORMED" // it gives no row
	FailFast      Mode = "FAILFAST"      // it stops the query
)

// Tolerance is how a reader treats malformed records.
type Tolerance struct {
	Mode Mode
	// Corrupt is the position in the schema of the column that takes their text, or -1.
	Corrupt int
}

// ReadTolerance reads the options mode and columnNameOfCorruptRecord.
func ReadTolerance(schema data.Schema, opts *options.Set) (Tolerance, error) {
	name := opts.String("columnNameOfCorruptRecord", "_corrupt_record")
	t := Tolerance{
		Mode:    Mode(opts.OneOf("mode", string(Permissive), string(Permissive), string(DropMalformed), string(FailFast))),
		Corrupt: slices.IndexFunc(schema, func(f data.Field) bool { return f.Name == name }),
	}
	if t.Corrupt >= 0 && schema[t.Corrupt].Type.Kind() != data.KindString {
		return t, sqlerr.New("INVALID_CORRUPT_RECORD_TYPE",
			"the column `%s` takes the text of malformed records. Declare it as STRING.", name)
	}
	return t, nil
}

// CheckColumns refuses, as Spark does, to read the corrupt column alone: with no other field, no value is ever wrong.
func (t Tolerance) CheckColumns(columns []int) error {
	if len(columns) != 1 || columns[0] != t.Corrupt {
		return nil
	}
	return sqlerr.New("UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN",
		"the query reads only the column of corrupt records, but a record is checked only for the columns that are read. Select those too.")
}

// Malformed returns the failure that a record causes in FAILFAST mode.
func Malformed(cause error) error {
	return sqlerr.New("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
		"a record is malformed: %v. Correct it, or set the option `mode` to PERMISSIVE to read it with NULLs.", cause)
}

// CheckTypes refuses a column whose type, or any part of it, the named format does not hold.
func CheckTypes(name string, schema data.Schema, holds func(data.Type) bool) error {
	for _, field := range schema {
		if !All(field.Type, holds) {
			return sqlerr.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
				"the %s format cannot hold the column `%s` of type %s. Use another type or another format.",
				name, field.Name, strings.ToUpper(field.Type.String()))
		}
	}
	return nil
}

// All reports whether ok holds for a type and for all its parts.
func All(t data.Type, ok func(data.Type) bool) bool {
	return ok(t) && !slices.ContainsFunc(t.Fields(), func(f data.Field) bool { return !All(f.Type, ok) })
}

// Select returns the given columns of a schema.
func Select(schema data.Schema, columns []int) data.Schema {
	selected := make(data.Schema, len(columns))
	for i, column := range columns {
		selected[i] = schema[column]
	}
	return selected
}
