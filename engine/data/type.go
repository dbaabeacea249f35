// Package data is the vocabulary that programs share with the engine: Spark's
// data types, schemas and rows.
package data

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is the family of a [Type].
type Kind uint8

// The kinds of Spark's types. The zero Kind is that of an untyped NULL.
const (
	KindNull Kind = iota
	KindBoolean
	KindTinyInt
	KindSmallInt
	KindInt
	KindBigInt
	KindFloat
	KindDouble
	KindDecimal
	KindString
	KindBinary
	KindDate
	KindTimestamp
	KindTimestampNTZ
	KindYearMonthInterval
	KindDayTimeInterval
	KindCalendarInterval
	KindArray
	KindMap
	KindStruct
	KindVariant
)

var kindNames = [...]string{
	"void", "boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "string", "binary",
	"date", "timestamp", "timestamp_ntz", "interval", "interval", "interval", "array", "map", "struct", "variant",
}

// IntervalUnit is the first or last field of an interval type.
type IntervalUnit uint8

// The units of intervals, largest first.
const (
	Year IntervalUnit = iota
	Month
	Day
	Hour
	Minute
	Second
)

// String returns the unit's name in lower case.
func (u IntervalUnit) String() string {
	return [...]string{"year", "month", "day", "hour", "minute", "second"}[u]
}

// Type is a Spark SQL data type. It is immutable; compare with [Type.Equal].
// Every type admits NULL.
type Type struct {
	kind             Kind
	precision, scale uint8
	from, to         IntervalUnit
	fields           Schema // an array's element, a map's key and value, or a struct's fields
}

// The types that have no parameters.
var (
	Null             = Type{kind: KindNull}
	Boolean          = Type{kind: KindBoolean}
	TinyInt          = Type{kind: KindTinyInt}
	SmallInt         = Type{kind: KindSmallInt}
	Int              = Type{kind: KindInt}
	BigInt           = Type{kind: KindBigInt}
	Float            = Type{kind: KindFloat}
	Double           = Type{kind: KindDouble}
	String           = Type{kind: KindString}
	Binary           = Type{kind: KindBinary}
	Date             = Type{kind: KindDate}
	Timestamp        = Type{kind: KindTimestamp}
	TimestampNTZ     = Type{kind: KindTimestampNTZ}
	CalendarInterval = Type{kind: KindCalendarInterval}
	Variant          = Type{kind: KindVariant}
)

// DecimalOf returns DECIMAL(precision, scale), where 0 <= scale <= precision <= 38.
func DecimalOf(precision, scale int) Type {
	return Type{kind: KindDecimal, precision: uint8(precision), scale: uint8(scale)}
}

// IntervalOf returns INTERVAL from TO to. Both units are of years and months,
// or both of days and less.
func IntervalOf(from, to IntervalUnit) Type {
	if from <= Month {
		return Type{kind: KindYearMonthInterval, from: from, to: to}
	}
	return Type{kind: KindDayTimeInterval, from: from, to: to}
}

// ArrayOf returns ARRAY<element>.
func ArrayOf(element Type) Type {
	return Type{kind: KindArray, fields: Schema{{"element", element}}}
}

// MapOf returns MAP<key, value>.
func MapOf(key, value Type) Type {
	return Type{kind: KindMap, fields: Schema{{"key", key}, {"value", value}}}
}

// StructOf returns the STRUCT of the fields.
func StructOf(fields ...Field) Type {
	return Type{kind: KindStruct, fields: slices.Clone(fields)}
}

// Kind returns the type's family.
func (t Type) Kind() Kind { return t.kind }

// Precision returns a decimal's number of digits.
func (t Type) Precision() int { return int(t.precision) }

// Scale returns a decimal's number of digits after the point.
func (t Type) Scale() int { return int(t.scale) }

// Units returns the first and last field of a year-month or day-time interval.
func (t Type) Units() (from, to IntervalUnit) { return t.from, t.to }

// Elem returns the type of an array's elements or of a map's values. It panics for other kinds.
func (t Type) Elem() Type { return t.fields[len(t.fields)-1].Type }

// Key returns the type of a map's keys. It panics for other kinds.
func (t Type) Key() Type { return t.fields[0].Type }

// Fields returns the parts of a nested type: a struct's fields, an array's
// "element", or a map's "key" and "value". Do not change the result.
func (t Type) Fields() Schema { return t.fields }

// Equal reports whether the types are the same, field names included.
func (t Type) Equal(other Type) bool {
	return t.kind == other.kind && t.precision == other.precision && t.scale == other.scale &&
		t.from == other.from && t.to == other.to &&
		slices.EqualFunc(t.fields, other.fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// String returns the type as Spark's simpleString writes it.
func (t Type) String() string {
	switch t.kind {
	case KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	case KindYearMonthInterval, KindDayTimeInterval:
		if t.from == t.to {
			return "interval " + t.from.String()
		}
		return fmt.Sprintf("interval %s to %s", t.from, t.to)
	case KindArray:
		return "array<" + t.Elem().String() + ">"
	case KindMap:
		return "map<" + t.Key().String() + "," + t.Elem().String() + ">"
	case KindStruct:
		return t.fields.String()
	}
	return kindNames[t.kind]
}

// Field is a named column, or a part of a struct.
type Field struct {
	Name string
	Type Type
}

// Schema lists the columns of a row.
type Schema []Field

// Index returns the position of the first field of that name, ignoring letter case, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// String returns the schema as a struct type.
func (s Schema) String() string {
	parts := make([]string, len(s))
	for i, f := range s {
		parts[i] = f.Name + ":" + f.Type.String()
	}
	return "struct<" + strings.Join(parts, ",") + ">"
}
