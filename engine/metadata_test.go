package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/file"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/parquet"
)

// fileSession has the stream `events`, with a watermark, and the table `names`, each of one file.
func fileSession(t *testing.T) (session *engine.Session, dir string) {
	dir = t.TempDir()
	for name, content := range map[string]string{
		"events/k=a b/x y%é.json": `{"id":1,"ts":"2024-01-01T00:00:00Z"}` + "\n",
		"names/n.json":            `{"id":1,"name":"one"}` + "\n",
	} {
		name, modified := filepath.Join(dir, name), time.UnixMicro(1700000000123456)
		for _, err := range []error{os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600), os.Chtimes(name, modified, modified)} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	session = engine.NewSession(engine.WithFormats(append(file.Formats(), parquet.Format())...))
	_ = session.ReadStream().Format("json").Schema("id BIGINT, ts TIMESTAMP").Option("path", filepath.Join(dir, "events")).Load().
		WithWatermark("ts", "1 minute").CreateOrReplaceTempView("events")
	_ = session.Read().Format("json").Schema("id BIGINT, name STRING").Option("path", filepath.Join(dir, "names")).Load().CreateOrReplaceTempView("names")
	return session, dir
}

func runToEnd(t *testing.T, writer engine.DataStreamWriter) error {
	query, err := writer.Trigger(engine.AvailableNow()).Option("checkpointLocation", t.TempDir()).Start(t.Context())
	if err != nil {
		return err
	}
	return query.AwaitTermination(t.Context())
}

func TestTheMetadataColumnIsThereOnlyWhenNamed(t *testing.T) {
	session, dir := fileSession(t)
	const name = "x%20y%25é.json"
	for sql, want := range map[string]string{
		// These forms of the path, the name and the time are those that Spark 4.1.2 gives.
		"SELECT _metadata.file_path, _metadata.file_name, unix_micros(_metadata.file_modification_time) FROM events": "[[file:/" +
			strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/events/k=a%20b/" + name + " " + name + " 1700000000123000]]",
		"SELECT _METADATA.file_size, _metadata.file_block_start, _metadata.file_block_length FROM events":      "[[37 0 37]]",
		"SELECT * EXCEPT (ts) FROM events WHERE _metadata.file_size > 0":                                       "[[1 a b]]",
		"SELECT id FROM events WHERE _metadata.file_size = 0":                                                  "[]",
		"SELECT size(from_json(to_json(m), 'map<string,string>')) FROM (SELECT _metadata AS m FROM events)":    "[[6]]",
		"SELECT e._metadata.file_name, n._metadata.file_name FROM events e JOIN names n USING (id)":            "[[" + name + " n.json]]",
		"SELECT _metadata.file_name FROM (SELECT id + 1 AS next FROM events)":                                  "[[" + name + "]]",
		"SELECT _metadata.file_name, count(*) FROM events GROUP BY window(ts, '1 hour'), _metadata.file_name":  "[[" + name + " 1]]",
		"SELECT id FROM (SELECT id FROM events WHERE _metadata.file_size > 0 UNION ALL SELECT 2L FROM events)": "[[1] [2]]",
		"SELECT _metadata FROM events JOIN names USING (id)":                                                   "AMBIGUOUS_REFERENCE",
		"SELECT _metadata FROM (SELECT id FROM events GROUP BY id)":                                            "UNRESOLVED_COLUMN",
		"SELECT _metadata.file_name, count(*) FROM events GROUP BY id":                                         "MISSING_AGGREGATION",
		"SELECT _metadata.row_index FROM events":                                                               "FIELD_NOT_FOUND",
	} {
		sink, mode := memory.NewSink(), engine.Append
		if strings.Contains(sql, "GROUP BY") {
			mode = engine.Update
		}
		if err := runToEnd(t, session.SQL(sql).WriteStream().OutputMode(mode).To(sink)); err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", sql, err)
			}
			continue
		}
		var rows []string
		for _, row := range sink.Rows() {
			rows = append(rows, fmt.Sprint(row))
		}
		if slices.Sort(rows); fmt.Sprint(rows) != want {
			t.Errorf("%s gave %v, want %s", sql, rows, want)
		}
	}
}

func TestRowIndexCountsThroughAParquetFilesGroups(t *testing.T) {
	const rows = 140_000 // more than a row group
	session, dir := fileSession(t)
	out := filepath.Join(dir, "out")
	if err := runToEnd(t, session.SQL(fmt.Sprintf("SELECT explode(sequence(0L, %d)) AS n FROM events", rows-1)).WriteStream().Format("parquet").Option("path", out)); err != nil {
		t.Fatal(err)
	}
	sink := memory.NewSink()
	_ = session.ReadStream().Format("parquet").Schema("n BIGINT").Option("path", out).Load().CreateOrReplaceTempView("written")
	err := runToEnd(t, session.SQL("SELECT count_if(n = _metadata.row_index) FROM written").WriteStream().OutputMode(engine.Complete).To(sink))
	if got := fmt.Sprint(sink.Rows()); err != nil || got != fmt.Sprintf("[[%d]]", rows) {
		t.Errorf("got %s, %v", got, err)
	}
}
