package console

import (
	"strings"
	"testing"

	"github.com/sparkline/sparkline/engine/connector"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
	"github.com/sparkline/sparkline/engine/data"
)

func open(t *testing.T, schema data.Schema, options ...string) (connector.Output, *strings.Builder) {
	var text strings.Builder
	sink, err := FormatTo(&text).Sink(connector.Config{Options: ct.Options(options...)})
	ct.Must(t, err)
	out, err := sink.Open(t.Context(), connector.SinkRun{SinkQuery: connector.SinkQuery{Name: `q"`, Schema: schema}})
	ct.Must(t, err)
	return out, &text
}

func TestStyles(t *testing.T) {
	const heading = batchRule + "\nBatch: 1\n" + batchRule + "\n"
	schema := ct.Schema(t, "k STRING, v INT")
	record := ct.Record(t, schema, data.Row{"日本語\tx😀", nil}, data.Row{strings.Repeat("a", 21), nil}, data.Row{"z", 1})
	for option, want := range map[string]string{
		"numRows=2": heading + `+--------------------+----+
|                   k|   v|
+--------------------+----+
|         日本語\tx😀|NULL|
|aaaaaaaaaaaaaaaaa...|NULL|
+--------------------+----+
only showing top 2 rows
`,
		"truncate=false": heading + `+---------------------+----+
|k                    |v   |
+---------------------+----+
|日本語\tx😀          |NULL|
|aaaaaaaaaaaaaaaaaaaaa|NULL|
|z                    |1   |
+---------------------+----+

`,
		"style=json": `{"query":"q\"","batchId":1,"row":{"k":"日本語\tx😀","v":null}}
{"query":"q\"","batchId":1,"row":{"k":"aaaaaaaaaaaaaaaaaaaaa","v":null}}
{"query":"q\"","batchId":1,"row":{"k":"z","v":1}}
`,
	} {
		out, text := open(t, schema, option)
		ct.Refused(t, ct.Write(t, out, 0, record, ct.Record(t, nil)), "0 columns")
		ct.Must(t, ct.Write(t, out, 1, record))
		ct.Equal(t, text, want)
	}
}

func TestLargeBatchSpillsInOrder(t *testing.T) {
	schema, large := ct.Schema(t, "k STRING"), strings.Repeat("x", spillBytes)
	out, text := open(t, schema, "style=json")
	batch, err := out.Begin(t.Context(), 0)
	ct.Must(t, err)
	ct.Must(t, batch.Write(t.Context(), 0, ct.Record(t, schema, data.Row{large})))
	ct.Must(t, batch.Write(t.Context(), 0, ct.Record(t, schema, data.Row{"end"})))
	ct.Equal(t, text.Len(), "0")
	ct.Must(t, batch.Commit(t.Context()))
	const start = `{"query":"q\"","batchId":0,"row":{"k":"`
	ct.Equal(t, text, start+large+"\"}}\n"+start+"end\"}}\n")
}
