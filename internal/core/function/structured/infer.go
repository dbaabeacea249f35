package structured

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/cast"
	"github.com/sparkline/sparkline/internal/core/decimal"
	"github.com/sparkline/sparkline/internal/core/expr"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/format/csvfmt"
	"github.com/sparkline/sparkline/internal/core/format/jsonfmt"
	"github.com/sparkline/sparkline/internal/core/format/jsontoken"
	"github.com/sparkline/sparkline/internal/core/function"
	"github.com/sparkline/sparkline/internal/core/numfmt"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// bindSchemaOf binds a function that gives the type of a constant text.
func bindSchemaOf(c *function.Call, infer func(text []byte, opts *callOptions) (data.Type, error)) (*expr.Expr, error) {
	opts, err := readOptions(c, 1)
	if err != nil {
		return nil, err
	}
	text, ok, err := function.ConstantString(c.Args[0])
	switch {
	case err != nil:
		return nil, err
	case !c.Args[0].Foldable():
		return nil, sqlerr.New("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "`%s` needs a constant example, but `%s` is not one.", c.Name, c.Args[0])
	case !ok:
		return nil, cmp.Or(require(c, 1, data.String), sqlerr.New("DATATYPE_MISMATCH.UNEXPECTED_NULL", "`%s` needs an example, not NULL.", c.Name))
	}
	t, fault := infer([]byte(text), opts)
	return opts.strict(data.String, function.EachRow(func(_ []*vector.Vector, _ int, out *vector.Vector) error {
		out.AppendString(ddl(t))
		return fault
	}))
}

func bindSchemaOfCSV(c *function.Call) (*expr.Expr, error) {
	return bindSchemaOf(c, func(text []byte, opts *callOptions) (data.Type, error) {
		types, err := csvfmt.Infer(text, opts.Set, c.Env.Zone)
		fields := make(data.Schema, len(types))
		for i, t := range types {
			fields[i] = data.Field{Name: fmt.Sprint("_c", i), Type: t}
		}
		return data.StructOf(fields...), err
	})
}

func bindSchemaOfJSON(c *function.Call) (*expr.Expr, error) {
	return bindSchemaOf(c, func(text []byte, opts *callOptions) (data.Type, error) {
		in := inference{
			times:   format.ReadTimes(opts.Set, c.Env.Zone, format.Parsing),
			strings: opts.Bool("primitivesAsString", false), decimals: opts.Bool("prefersDecimal", false),
			timestamps: opts.Bool("inferTimestamp", false), dropsNulls: opts.Bool("dropFieldIfAllNull", false),
		}
		in.Dialect = jsonfmt.ReadDialect(opts.Set)
		in.Reset(text)
		_, err := in.Next()
		t := data.Null
		if err == nil {
			t, err = in.value()
		}
		if err != nil {
			return t, sqlerr.New("", "the example of `schema_of_json` is not JSON: %w. Correct it.", err)
		}
		switch settled, ok := in.settle(t); {
		case ok:
			return settled, nil
		case t.Kind() == data.KindStruct:
			return data.StructOf(), nil
		case t.Kind() == data.KindArray:
			return data.ArrayOf(data.StructOf()), nil
		}
		return data.String, nil
	})
}

// inference finds the type of a JSON text.
type inference struct {
	jsontoken.Scanner
	times                                     *format.Times
	strings, decimals, timestamps, dropsNulls bool
}

func (in *inference) value() (data.Type, error) {
	text, err := in.Text()
	switch token := in.Token(); {
	case err != nil || token == jsontoken.Null || token == jsontoken.End || token == jsontoken.String && len(text) == 0:
		return data.Null, err
	case token == jsontoken.BeginObject:
		return in.object()
	case token == jsontoken.BeginArray:
		return in.array()
	case token == jsontoken.String:
		if t, ok := decimalType(text); ok && in.decimals {
			return t, nil
		}
		if _, ok := in.times.ParseTimestamp(text); ok && in.timestamps {
			return data.Timestamp, nil
		}
		return data.String, nil
	case in.strings:
		return data.String, nil
	case token == jsontoken.True || token == jsontoken.False:
		return data.Boolean, nil
	}
	if _, ok := numfmt.ParseInt(text); ok {
		return data.BigInt, nil
	}
	if t, ok := decimalType(text); ok && (in.decimals || in.Token() == jsontoken.Integer) {
		return t, nil
	}
	return data.Double, nil
}

func decimalType(text []byte) (data.Type, bool) {
	_, precision, scale, err := decimal.ParseExact(text)
	return data.DecimalOf(precision, scale), err == nil
}

func (in *inference) array() (data.Type, error) {
	for element := data.Null; ; {
		more, err := in.Until(jsontoken.EndArray)
		if !more {
			return data.ArrayOf(element), err
		}
		t, err := in.value()
		if err != nil {
			return t, err
		}
		element = unite(element, t)
	}
}

func (in *inference) object() (data.Type, error) {
	var fields data.Schema
	for {
		more, err := in.Until(jsontoken.EndObject)
		if !more {
			return sortedStruct(fields), err
		}
		name, _ := in.Name()
		t := data.Null
		if _, err = in.Next(); err == nil {
			t, err = in.value()
		}
		if err != nil {
			return t, err
		}
		fields = append(fields, data.Field{Name: string(name), Type: t})
	}
}

func sortedStruct(fields data.Schema) data.Type {
	slices.SortStableFunc(fields, func(a, b data.Field) int { return strings.Compare(a.Name, b.Name) })
	return data.StructOf(fields...)
}

// unite returns a type that holds the values of two, which is STRING at worst.
func unite(a, b data.Type) data.Type {
	switch x, y := a.Kind(), b.Kind(); {
	case y == data.KindNull || a.Equal(b):
		return a
	case x == data.KindNull:
		return b
	case x == data.KindArray && y == x:
		return data.ArrayOf(unite(a.Elem(), b.Elem()))
	case x == data.KindStruct && y == x:
		fields := slices.Clone(a.Fields())
		for _, field := range b.Fields() {
			if i := slices.IndexFunc(fields, func(f data.Field) bool { return f.Name == field.Name }); i >= 0 {
				fields[i].Type = unite(fields[i].Type, field.Type)
			} else {
				fields = append(fields, field)
			}
		}
		return sortedStruct(fields)
	case !cast.IsNumeric(a) || !cast.IsNumeric(b):
		return data.String
	case x != data.KindDouble && y != data.KindDouble:
		a, b = cast.DecimalFor(a), cast.DecimalFor(b)
		scale := max(a.Scale(), b.Scale())
		if precision := scale + max(a.Precision()-a.Scale(), b.Precision()-b.Scale()); precision <= decimal.MaxPrecision {
			return data.DecimalOf(precision, scale)
		}
	}
	return data.Double
}

// settle makes unknown types STRING and drops empty structs. It reports whether anything is left.
func (in *inference) settle(t data.Type) (data.Type, bool) {
	switch t.Kind() {
	case data.KindNull:
		return data.String, !in.dropsNulls
	case data.KindArray:
		element, ok := in.settle(t.Elem())
		return data.ArrayOf(element), ok
	case data.KindStruct:
		var fields data.Schema
		for _, field := range t.Fields() {
			if settled, ok := in.settle(field.Type); ok {
				fields = append(fields, data.Field{Name: field.Name, Type: settled})
			}
		}
		return data.StructOf(fields...), len(fields) > 0
	}
	return t, true
}
