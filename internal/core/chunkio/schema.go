package chunkio

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sparkline/sparkline/engine/data"
)

// typeKey is the field metadata that tells apart types with one Arrow form.
const typeKey = "sparkline.type"

// ArrowSchema returns the Arrow form of a schema. Every field is nullable.
func ArrowSchema(schema data.Schema) *arrow.Schema { return arrow.NewSchema(arrowFields(schema), nil) }

func arrowFields(schema data.Schema) []arrow.Field {
	fields := make([]arrow.Field, len(schema))
	for i, field := range schema {
		fields[i] = arrow.Field{Name: field.Name, Type: ArrowType(field.Type), Nullable: true}
		switch field.Type.Kind() {
		case data.KindVariant, data.KindYearMonthInterval, data.KindDayTimeInterval:
			fields[i].Metadata = arrow.NewMetadata([]string{typeKey}, []string{field.Type.String()})
		}
	}
	return fields
}

var plainTypes = []struct {
	ours  data.Type
	arrow arrow.DataType
}{
	{data.Null, arrow.Null},
	{data.Boolean, arrow.FixedWidthTypes.Boolean},
	{data.TinyInt, arrow.PrimitiveTypes.Int8},
	{data.SmallInt, arrow.PrimitiveTypes.Int16},
	{data.Int, arrow.PrimitiveTypes.Int32},
	{data.BigInt, arrow.PrimitiveTypes.Int64},
	{data.Float, arrow.PrimitiveTypes.Float32},
	{data.Double, arrow.PrimitiveTypes.Float64},
	{data.String, arrow.BinaryTypes.String},
	{data.Binary, arrow.BinaryTypes.Binary},
	{data.Date, arrow.FixedWidthTypes.Date32},
	{data.Timestamp, arrow.FixedWidthTypes.Timestamp_us},
	{data.TimestampNTZ, &arrow.TimestampType{Unit: arrow.Microsecond}},
	{data.IntervalOf(data.Year, data.Month), arrow.FixedWidthTypes.MonthInterval},
	{data.IntervalOf(data.Day, data.Second), arrow.FixedWidthTypes.Duration_us},
	{data.CalendarInterval, arrow.FixedWidthTypes.MonthDayNanoInterval},
	{data.Variant, arrow.BinaryTypes.String},
}

// ArrowType returns the Arrow form of a type. Times count microseconds, and a VARIANT is a string of JSON.
func ArrowType(t data.Type) arrow.DataType {
	for _, plain := range plainTypes {
		if plain.ours.Kind() == t.Kind() {
			return plain.arrow
		}
	}
	fields := arrowFields(t.Fields())
	switch t.Kind() {
	case data.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision()), Scale: int32(t.Scale())}
	case data.KindArray:
		return arrow.ListOfField(fields[0])
	case data.KindMap:
		fields[0].Nullable = false
		return arrow.MapOfFields(fields[0], fields[1])
	}
	return arrow.StructOf(fields...)
}

// SchemaFromArrow is the reverse of ArrowSchema. It refuses an Arrow type that ArrowType never gives.
func SchemaFromArrow(schema *arrow.Schema) (data.Schema, error) {
	return fieldsFromArrow(schema.Fields())
}

func fieldsFromArrow(fields []arrow.Field) (data.Schema, error) {
	schema := make(data.Schema, len(fields))
	for i, field := range fields {
		t, err := typeFromArrow(field.Type)
		if err != nil {
			return nil, fmt.Errorf("field `%s`: %w", field.Name, err)
		}
		name, _ := field.Metadata.GetValue(typeKey)
		schema[i] = data.Field{Name: field.Name, Type: refine(t, name)}
	}
	return schema, nil
}

// refine returns the type of that name among those that have t's Arrow form, or else t.
func refine(t data.Type, name string) data.Type {
	switch t.Kind() {
	case data.KindString:
		if name == data.Variant.String() {
			return data.Variant
		}
	case data.KindYearMonthInterval, data.KindDayTimeInterval:
		first, last := t.Units()
		for from := first; from <= last; from++ {
			for to := from; to <= last; to++ {
				if candidate := data.IntervalOf(from, to); candidate.String() == name {
					return candidate
				}
			}
		}
	}
	return t
}

func typeFromArrow(t arrow.DataType) (data.Type, error) {
	switch t := t.(type) {
	case *arrow.TimestampType:
		if t.Unit == arrow.Microsecond && t.TimeZone != "" {
			return data.Timestamp, nil
		}
	case *arrow.Decimal128Type:
		if 0 <= t.Scale && t.Scale <= t.Precision && t.Precision <= 38 {
			return data.DecimalOf(int(t.Precision), int(t.Scale)), nil
		}
	case *arrow.ListType:
		parts, err := fieldsFromArrow(t.Fields())
		if err != nil {
			return data.Null, err
		}
		return data.ArrayOf(parts[0].Type), nil
	case *arrow.MapType:
		parts, err := fieldsFromArrow([]arrow.Field{t.KeyField(), t.ItemField()})
		if err != nil {
			return data.Null, err
		}
		return data.MapOf(parts[0].Type, parts[1].Type), nil
	case *arrow.StructType:
		parts, err := fieldsFromArrow(t.Fields())
		return data.StructOf(parts...), err
	}
	for _, plain := range plainTypes {
		if arrow.TypeEqual(plain.arrow, t) {
			return plain.ours, nil
		}
	}
	return data.Null, fmt.Errorf("the Arrow type %s has no SQL type here", t)
}

// fits reports whether values of an Arrow type can be read as t. Names are not compared.
func fits(given arrow.DataType, t data.Type) bool {
	var parts []arrow.Field
	switch given := given.(type) {
	case *arrow.TimestampType:
		zoned := given.TimeZone != ""
		return given.Unit == arrow.Microsecond &&
			(zoned && t.Kind() == data.KindTimestamp || !zoned && t.Kind() == data.KindTimestampNTZ)
	case *arrow.ListType:
		parts = given.Fields()
	case *arrow.MapType:
		parts = []arrow.Field{given.KeyField(), given.ItemField()}
	case *arrow.StructType:
		parts = given.Fields()
	default:
		return arrow.TypeEqual(given, ArrowType(t))
	}
	if given.ID() != ArrowType(t).ID() || len(parts) != len(t.Fields()) {
		return false
	}
	for i, part := range parts {
		if !fits(part.Type, t.Fields()[i].Type) {
			return false
		}
	}
	return true
}
