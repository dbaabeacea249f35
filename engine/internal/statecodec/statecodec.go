// Package statecodec keeps a processor's values as JSON, and refuses those that would not come back the same.
package statecodec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
)

// checked holds the result of check for each reflect.Type seen so far.
var checked sync.Map

// Encode returns a value's JSON.
func Encode[T any](value T) (string, error) {
	t := reflect.TypeFor[T]()
	result, ok := checked.Load(t)
	if !ok {
		result, _ = checked.LoadOrStore(t, check(t, map[reflect.Type]bool{}))
	}
	if err, ok := result.(error); ok {
		return "", err
	}
	encoded, err := json.Marshal(&value)
	// encoding/json escapes the replacement character only where it stands for a byte that it lost.
	if bytes.Contains(bytes.ReplaceAll(encoded, []byte(`\\`), nil), []byte(`\ufffd`)) {
		return "", errors.New("a string is not valid UTF-8")
	}
	return string(encoded), err
}

// Decode reads what Encode wrote.
func Decode[T any](encoded string) (value T, err error) {
	err = json.Unmarshal([]byte(encoded), &value)
	return value, err
}

func check(t reflect.Type, seen map[reflect.Type]bool) error {
	pointer := reflect.PointerTo(t)
	if seen[t] || pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return fmt.Errorf("JSON does not record what type an %s holds", t)
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return check(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("json") == "-" {
				continue
			}
			if !field.IsExported() && (!field.Anonymous || field.Type.Kind() != reflect.Struct) {
				return fmt.Errorf("the field %s of %s is not exported", field.Name, t)
			}
			if err := check(field.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
