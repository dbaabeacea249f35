package data

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Row holds one value for each field of a schema; nil is NULL. The engine gives:
//
//	BOOLEAN                          bool
//	TINYINT, SMALLINT, INT, BIGINT   int8, int16, int32, int64
//	FLOAT, DOUBLE                    float32, float64
//	DECIMAL                          Decimal
//	STRING, BINARY                   string, []byte
//	TIMESTAMP                        time.Time in UTC
//	DATE, TIMESTAMP_NTZ              time.Time whose UTC fields are the value
//	intervals                        Interval
//	ARRAY, MAP, STRUCT               []any, []MapEntry, Row
//	VARIANT                          string, holding JSON
//
// It also takes any Go number that fits the column exactly, any slice for an
// ARRAY, any map for a MAP and a time.Duration for a day-time interval. For a
// DATE or TIMESTAMP_NTZ it reads the fields of the time in its own location.
type Row []any

// MapEntry is one pair of a MAP value. Spark's maps keep their order.
type MapEntry struct {
	Key, Value any
}

// Interval is a span of calendar time. A year-month interval uses only Months,
// and a day-time interval only Micros.
type Interval struct {
	Months, Days int32
	Micros       int64
}

// Decimal is the exact number Unscaled × 10^-Scale.
type Decimal struct {
	Unscaled decimal128.Num
	Scale    int
}

// String returns the number in plain notation, with Scale digits after the point.
func (d Decimal) String() string {
	digits, negative := strings.CutPrefix(d.Unscaled.BigInt().String(), "-")
	if d.Scale > 0 {
		digits = strings.Repeat("0", max(0, d.Scale+1-len(digits))) + digits
		digits = digits[:len(digits)-d.Scale] + "." + digits[len(digits)-d.Scale:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}
