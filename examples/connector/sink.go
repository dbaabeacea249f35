package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sparkline/sparkline/engine/connector"
)

// printer prints each batch when it commits. A sink that must write exactly once would
// store the batch's id with its rows, and skip a batch whose id it already has.
type printer struct{}

func (printer) Check(query connector.SinkQuery) (connector.SinkTraits, error) {
	if len(query.Schema) != 1 {
		return connector.SinkTraits{}, errors.New("the printer takes one column")
	}
	return connector.SinkTraits{TemporaryCheckpoint: true}, nil
}

func (p printer) Open(context.Context, connector.SinkRun) (connector.Output, error) { return p, nil }

func (printer) Description() string { return "Printer" }
func (printer) Close() error        { return nil }

func (printer) Begin(_ context.Context, batchID int64) (connector.Batch, error) {
	return &printedBatch{id: batchID}, nil
}

type printedBatch struct {
	id     int64
	values []string
}

func (b *printedBatch) Write(_ context.Context, _ int, rows arrow.RecordBatch) error {
	for i := range int(rows.NumRows()) {
		b.values = append(b.values, strings.Clone(rows.Column(0).ValueStr(i))) // the rows are valid only during the call
	}
	return nil
}

func (b *printedBatch) Commit(context.Context) error {
	_, err := fmt.Println("batch", b.id, b.values)
	return err
}

func (*printedBatch) Abort(error) {}
