package reporter

import (
	"bytes"
	"encoding/json"
)

// Optional is a figure that a producer may not know. The zero value is absent,
// and is null in JSON.
type Optional[T any] struct {
	Value T
	Known bool
}

// Known returns a figure that is present.
func Known[T any](value T) Optional[T] { return Optional[T]{Value: value, Known: true} }

// MarshalJSON writes the value, or null if it is absent.
func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if !o.Known {
		return []byte("null"), nil
	}
	return json.Marshal(o.Value)
}

// UnmarshalJSON reads null as absent.
func (o *Optional[T]) UnmarshalJSON(text []byte) error {
	*o = Optional[T]{}
	if bytes.Equal(text, []byte("null")) {
		return nil
	}
	if err := json.Unmarshal(text, &o.Value); err != nil {
		return err
	}
	o.Known = true
	return nil
}
