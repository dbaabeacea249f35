package parquetfmt

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"
)

// The ids of FileMetaData.schema and SchemaElement.num_children.
const (
	schemaField   = 2
	childrenField = 5
)

// vetFooter walks a footer before the library does, which allocates and recurses by the counts that it reads.
// Running out of memory or stack is no panic that could be recovered.
func vetFooter(content []byte) error {
	ctx := context.Background()
	in := thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(content)}, &thrift.TConfiguration{})
	return visitField(ctx, in, schemaField, thrift.LIST, func() error {
		_, elements, err := in.ReadListBegin(ctx)
		var open []int32 // for each group above the next element, the children still to come
		for left := elements - 1; left >= 0 && err == nil; left-- {
			var children int32
			err = visitField(ctx, in, childrenField, thrift.I32, func() (err error) {
				children, err = in.ReadI32(ctx)
				return err
			})
			if children < 0 || int(children) > left {
				return errors.New("a group has more fields than the schema")
			}
			if len(open) > 0 {
				open[len(open)-1]--
			}
			if open = append(open, children); len(open) > 2*maxDepth {
				return fmt.Errorf("its columns nest deeper than the limit of %d levels", maxDepth)
			}
			for len(open) > 0 && open[len(open)-1] == 0 {
				open = open[:len(open)-1]
			}
		}
		return err
	})
}

// visitField reads a struct. It leaves one field's value to visit, and skips the others.
func visitField(ctx context.Context, in thrift.TProtocol, id int16, kind thrift.TType, visit func() error) error {
	if _, err := in.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, fieldKind, fieldID, err := in.ReadFieldBegin(ctx)
		switch {
		case err != nil:
		case fieldKind == thrift.STOP:
			return in.ReadStructEnd(ctx)
		case fieldID == id && fieldKind == kind:
			err = visit()
		default:
			err = thrift.SkipDefaultDepth(ctx, in, fieldKind)
		}
		if err != nil {
			return err
		}
	}
}
