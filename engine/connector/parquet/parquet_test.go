package parquet

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sparkline/sparkline/engine/connector"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
	"github.com/sparkline/sparkline/engine/data"
)

func write(t *testing.T, config connector.Config, ddl string, records ...arrow.RecordBatch) {
	t.Helper()
	sink, err := Format().Sink(config)
	ct.Must(t, err)
	query := connector.SinkQuery{Schema: ct.Schema(t, ddl), Mode: connector.Append}
	out, err := sink.Open(t.Context(), connector.SinkRun{SinkQuery: query, QueryID: "id", Parts: 1})
	ct.Must(t, err)
	defer out.Close()
	batch, err := out.Begin(t.Context(), 0)
	ct.Must(t, err)
	for _, record := range records {
		ct.Must(t, batch.Write(t.Context(), 0, record))
	}
	ct.Must(t, batch.Commit(t.Context()))
}

func readTable(t *testing.T, dir string) (schema data.Schema, splits int, rows []data.Row) {
	t.Helper()
	table, err := Format().Table(connector.Config{Options: ct.Options("path=" + dir)})
	ct.Must(t, err)
	parts, err := table.Splits(t.Context(), ct.AllColumns(table.Schema()))
	ct.Must(t, err)
	rows, err = ct.Read(t, table.Schema(), parts)
	ct.Must(t, err)
	return table.Schema(), len(parts), rows
}

func TestSinkFeedsATableAndASource(t *testing.T) {
	const ddl = "k INT, id BIGINT, tags ARRAY<STRING>"
	dir := t.TempDir()
	write(t, connector.Config{
		Options: ct.Options("path="+dir, "maxRecordsPerFile=2"), PartitionBy: []string{"k"},
		Conf: map[string]string{"spark.sql.parquet.compression.codec": "zstd"},
	}, ddl, ct.Record(t, ct.Schema(t, ddl), data.Row{1, 1, []any{"a"}}, data.Row{2, 2, nil}, data.Row{1, 3, []any{}}, data.Row{1, 4, nil}))
	files, _ := filepath.Glob(dir + "/k=*/*.zstd.parquet")
	ct.Equal(t, len(files), "3")

	schema, _, rows := readTable(t, dir)
	ct.Equal(t, data.StructOf(schema...), "struct<id:bigint,tags:array<string>,k:int>")
	ct.Equal(t, rows, "[[1 [a] 1] [3 [] 1] [4 <nil> 1] [2 <nil> 2]]")

	source, err := Format().Source(connector.Config{Schema: ct.Schema(t, "added INT, ID BIGINT"), Options: ct.Options("path=" + dir)})
	ct.Must(t, err)
	ct.Equal(t, ct.Open(t, source, connector.SourceRun{Checkpoint: t.TempDir()}).Next(t), "[[<nil> 1 1] [<nil> 3 1] [<nil> 4 1] [<nil> 2 2]]")
}

func TestManyPartitionsEndRowGroupsEarly(t *testing.T) {
	const ddl, partitions, rounds = "k INT, v BINARY", 8, 48
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	var records []arrow.RecordBatch
	for i := range partitions * rounds {
		value := make([]byte, 128<<10)
		_, _ = random.Read(value)
		records = append(records, ct.Record(t, ct.Schema(t, ddl), data.Row{i % partitions, value}))
	}
	write(t, connector.Config{Options: ct.Options("path=" + dir), PartitionBy: []string{"k"}}, ddl, records...)
	if _, splits, rows := readTable(t, dir); splits <= partitions || len(rows) != len(records) {
		t.Errorf("got %d splits and %d rows", splits, len(rows))
	}
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	config := connector.Config{Options: ct.Options("path=" + dir)}
	_, err := Format().Table(config)
	ct.Refused(t, err, "UNABLE_TO_INFER_SCHEMA")
	_, err = Format().Source(config)
	ct.Refused(t, err, "needs a schema")
	ct.Must(t, os.WriteFile(filepath.Join(dir, "rows.json"), fmt.Appendf(nil, "%40s", "{}"), 0o600))
	_, err = Format().Table(config)
	ct.Refused(t, err, "rows.json", "CANNOT_READ_FILE_FOOTER")
	_, err = Format().Sink(connector.Config{Options: ct.Options("path="+dir, "compression=lzo")})
	ct.Refused(t, err, "compression", "snappy")
}
