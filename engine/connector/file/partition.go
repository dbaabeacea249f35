package file

import (
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/datetime"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
)

// nullPartition stands for NULL, and for the empty string, in a folder's name.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// escapePartition writes as %XX the bytes that mean something in a path or a glob.
func escapePartition(text string) string {
	special := "\"#%'*/:=?\\\x7f{[]^"
	if runtime.GOOS == "windows" {
		special += " <>|"
	}
	var escaped strings.Builder
	for _, c := range []byte(strings.ToValidUTF8(text, "\uFFFD")) {
		if c < ' ' || strings.IndexByte(special, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

var escapedByte = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

func unescapePartition(name string) string {
	return escapedByte.ReplaceAllStringFunc(name, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 16, 8)
		return string(rune(code))
	})
}

// partitionValue is what one key=value folder says.
type partitionValue struct{ column, text string }

func (p partitionValue) isNull() bool { return p.text == nullPartition || p.text == "" }

// partitionsOf reads the key=value folders of a path, outermost first, for as long as isBelowBase holds.
func partitionsOf(file string, isBelowBase func(dir string) bool) []partitionValue {
	var values []partitionValue
	for dir := path.Dir(file); dir != path.Dir(dir) && isBelowBase(dir); dir = path.Dir(dir) {
		if column, text, ok := strings.Cut(path.Base(dir), "="); ok && column != "" {
			values = append(values, partitionValue{unescapePartition(column), unescapePartition(text)})
		} else if len(values) > 0 {
			break
		}
	}
	slices.Reverse(values)
	return values
}

// partitionColumns gathers the partition columns of some files.
type partitionColumns struct {
	example location // a file that has them
	columns data.Schema
}

func (p *partitionColumns) add(file location, values []partitionValue) error {
	if len(values) == 0 {
		return nil
	}
	if p.columns == nil {
		p.example = file
		for _, value := range values {
			if p.columns.Index(value.column) >= 0 {
				return fmt.Errorf("%s lies in two folders for the column `%s`. Rename one", file, value.column)
			}
			p.columns = append(p.columns, data.Field{Name: value.column})
		}
	}
	if !slices.EqualFunc(p.columns, values, func(f data.Field, v partitionValue) bool { return strings.EqualFold(f.Name, v.column) }) {
		return sqlerr.New("CONFLICTING_PARTITION_COLUMN_NAMES", "%s and %s lie in folders for different partition columns. "+
			"Read each layout as its own source, or set recursiveFileLookup to read no column from folders.", p.example, file)
	}
	for i, value := range values {
		p.columns[i].Type = widerPartitionType(p.columns[i].Type, inferPartitionType(value))
	}
	return nil
}

// moveToEnd returns the schema with the partition columns last. Those that it lacks get their inferred type.
func (p *partitionColumns) moveToEnd(schema data.Schema) data.Schema {
	result := slices.DeleteFunc(slices.Clone(schema), func(f data.Field) bool { return p.columns.Index(f.Name) >= 0 })
	for _, column := range p.columns {
		if at := schema.Index(column.Name); at >= 0 {
			column = schema[at]
		}
		result = append(result, column)
	}
	return result
}

var (
	integerPattern   = regexp.MustCompile(`^[+-]?0*(\d{1,38})$`)
	doublePattern    = regexp.MustCompile(`^[+-]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[dDfF]?)$`)
	datePattern      = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	timestampPattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d)?$`)
)

func inferPartitionType(value partitionValue) data.Type {
	text := value.text
	if value.isNull() {
		return data.Null
	}
	if digits := integerPattern.FindStringSubmatch(text); digits != nil {
		switch n, err := strconv.ParseInt(text, 10, 64); {
		case err != nil:
			return data.DecimalOf(len(digits[1]), 0)
		case n == int64(int32(n)):
			return data.Int
		}
		return data.BigInt
	}
	_, isTime := datetime.ParseTimestampNTZ([]byte(text))
	switch {
	case doublePattern.MatchString(text):
		return data.Double
	case isTime && datePattern.MatchString(text):
		return data.Date
	case isTime && timestampPattern.MatchString(text):
		return data.Timestamp
	}
	return data.String
}

// widerPartitionType returns a type that holds the values of both without loss.
func widerPartitionType(a, b data.Type) data.Type {
	if a.Kind() > b.Kind() || a.Kind() == b.Kind() && a.Precision() > b.Precision() {
		a, b = b, a
	}
	switch narrow, wide := a.Kind(), b.Kind(); {
	case narrow == data.KindBigInt && wide == data.KindDecimal:
		return data.DecimalOf(max(20, b.Precision()), 0)
	case narrow == data.KindNull, narrow == wide,
		narrow == data.KindInt && wide <= data.KindDecimal,
		narrow == data.KindDate && wide == data.KindTimestamp:
		return b
	}
	return data.String
}
