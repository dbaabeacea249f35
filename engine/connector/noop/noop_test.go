package noop

import (
	"errors"
	"testing"

	"github.com/sparkline/sparkline/engine/connector"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
	"github.com/sparkline/sparkline/engine/data"
)

func TestTakesRowsAndRefusesOptions(t *testing.T) {
	sink, err := Format().Sink(connector.Config{})
	ct.Must(t, err)
	schema := ct.Schema(t, "n INT")
	out, err := sink.Open(t.Context(), connector.SinkRun{SinkQuery: connector.SinkQuery{Schema: schema}})
	ct.Must(t, err)
	ct.Must(t, ct.Write(t, out, 0, ct.Record(t, schema, data.Row{1})))

	_, err = Format().Sink(connector.Config{Options: ct.Options("Path=x")})
	if fault, ok := errors.AsType[*connector.OptionError](err); !ok || fault.Option != "Path" {
		t.Errorf("got %v", err)
	}
	_, err = Format().Sink(connector.Config{PartitionBy: []string{"n"}})
	ct.Refused(t, err, "partitionBy")
}
