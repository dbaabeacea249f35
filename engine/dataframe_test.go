package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
)

func usersTable(t *testing.T, session *engine.Session) (engine.DataFrameReader, func(content string)) {
	path := filepath.Join(t.TempDir(), "users.csv")
	write := func(content string) { must(t, os.WriteFile(path, []byte(content), 0o600)) }
	write("1,DE\n")
	return session.Read().Format("csv").Schema("id INT, country STRING").Option("path", path), write
}

func TestDataFrameOperators(t *testing.T) {
	session := newSession(t)
	reader, _ := usersTable(t, session)
	users := reader.Load()
	type frame = *engine.DataFrame
	for _, c := range []struct {
		mode          engine.OutputMode
		build         func(frame) frame
		columns, rows string
	}{
		{engine.Append, func(df frame) frame { return df.Filter("id > 1").Select("id * 2 AS twice", "*") }, "twice id name", "[4 2 b]"},
		{engine.Append, func(df frame) frame { return df.WithColumn("ID", "-id").WithColumn("x", "0").Limit(1) }, "ID name x", "[-1 a 0]"},
		{engine.Append, func(df frame) frame { return df.WithColumnRenamed("name", "n").Drop("id", "absent").Distinct() }, "n", "[a] [b]"},
		{engine.Append, func(df frame) frame { return df.DropDuplicates("id") }, "id name", "[1 a] [2 b]"},
		{engine.Append, func(df frame) frame {
			return df.WithColumn("a.b", "timestamp_seconds(5)").WithWatermark("`a.b`", "1 hour").DropDuplicatesWithinWatermark("id").Select("id")
		}, "id", "[1] [2]"},
		{engine.Complete, func(df frame) frame { return df.GroupBy("name").Agg("count(*) AS n").OrderBy("n DESC").Limit(1) }, "name n", "[a 2]"},
		{engine.Append, func(df frame) frame { return df.JoinUsing(users, engine.LeftOuterJoin, "id") }, "id name country", "[1 a DE] [1 a DE] [2 b <nil>]"},
		{engine.Append, func(df frame) frame { return df.As("e").Join(users.As("u"), engine.LeftAntiJoin, "e.id = u.id") }, "id name", "[2 b]"},
		{engine.Append, func(df frame) frame { return df.Filter("id = 2").Union(df.Filter("id = 2")) }, "id name", "[2 b] [2 b]"},
		{engine.Append, func(df frame) frame { return df.UnionByName(df.Select("name", "id")).Filter("id = 2") }, "id name", "[2 b] [2 b]"},
	} {
		input, sink := memory.NewStream("id INT, name STRING"), &collector{}
		must(t, input.AddData(data.Row{1, "a"}, data.Row{1, "a"}, data.Row{2, "b"}))
		df := c.build(session.ReadStream().From(input))
		schema, err := df.Schema()
		must(t, err)
		var names []string
		for _, field := range schema {
			names = append(names, field.Name)
		}
		equal(t, "columns", strings.Join(names, " "), c.columns)
		query := finish(t, df.WriteStream().OutputMode(c.mode).Foreach(sink))
		equal(t, "rows of "+query.Explain(), sink.take()[0], "0: "+c.rows)
		equal(t, "sources", len(query.LastProgress().Sources), 1)
	}
}

func TestObserve(t *testing.T) {
	query := finish(t, newSession(t).ReadStream().From(&counter{last: 2}).Observe("m", "max(n) AS top").WriteStream().Format("noop"))
	equal(t, "observed", string(query.LastProgress().ObservedMetrics["m"]), `{"top":2}`)
}

func TestATableIsReadAgainAtItsInterval(t *testing.T) {
	clock, input, sink := engine.NewManualClock(time.Time{}), memory.NewStream("id INT"), &collector{}
	session := newSession(t, engine.WithClock(clock))
	reader, write := usersTable(t, session)
	query := start(t, session.ReadStream().From(input).JoinUsing(reader.Option("refreshInterval", "1 minute").Load(), engine.InnerJoin, "id").WriteStream().Foreach(sink))
	write("1,FR\n")
	for range 2 {
		clock.Advance(40 * time.Second)
		must(t, errors.Join(input.AddData(data.Row{1}), query.ProcessAllAvailable(t.Context())))
	}
	equal(t, "batches", sink.take(), []string{"0: [1 DE]", "1: [1 FR]"})
}

func TestSQLSeesTheViewsOfItsTime(t *testing.T) {
	session, sink := newSession(t), &collector{}
	must(t, session.ReadStream().From(&counter{last: 1}).CreateOrReplaceTempView("Numbers"))
	must(t, session.SQL("SELECT n + 10 AS n FROM numbers").CreateOrReplaceTempView("numbers"))
	df := session.SQL("SELECT n FROM NUMBERS")
	equal(t, "dropped", session.DropTempView("numbers"), true)
	finish(t, df.WriteStream().Foreach(sink))
	equal(t, "rows", sink.take(), []string{"0: [11]"})
	refused(t, session.SQL("SELECT n FROM numbers").WriteStream().Format("noop"), "TABLE_OR_VIEW_NOT_FOUND")
}

func TestParameters(t *testing.T) {
	session := newSession(t, conf("spark.sql.session.timeZone", "Asia/Kolkata"))
	must(t, session.ReadStream().From(&counter{last: 1}).CreateOrReplaceTempView("numbers"))
	for _, c := range []struct {
		value any
		want  string
	}{
		{(*int)(nil), "void <nil>"}, {true, "boolean true"}, {"'; --\\n", "string '; --\\n"}, {[]byte("hi"), "binary hi"},
		{int8(-128), "tinyint -128"}, {7, "int 7"}, {int64(7), "bigint 7"}, {uint64(math.MaxUint64), "decimal(20,0) 18446744073709551615"},
		{float32(0.1), "float 0.1"}, {-2.5, "double -2.5"}, {math.Inf(1), "double Infinity"}, {math.NaN(), "double NaN"},
		{data.Decimal{Scale: 2}, "decimal(2,2) 0.00"}, {[]int{1, 2}, "array<int> [1, 2]"},
		{second(0).Add(time.Microsecond), "timestamp 1970-01-01 05:30:00.000001"},
		{-25*time.Hour - time.Millisecond, "interval day to second INTERVAL '-1 01:00:00.001' DAY TO SECOND"},
	} {
		sink := &collector{}
		finish(t, session.SQL("SELECT typeof(:v), CAST(:v AS STRING) FROM numbers", engine.Parameters{"v": c.value}).WriteStream().Foreach(sink))
		equal(t, fmt.Sprintf("a %T", c.value), sink.take(), []string{"0: [" + c.want + "]"})
	}
	refused(t, session.SQL("SELECT :v FROM numbers", engine.Parameters{"v": struct{}{}}).WriteStream().Format("noop"), "`v`", "struct {}")
}

func TestRefusalsWriteNothing(t *testing.T) {
	session, dir := newSession(t), t.TempDir()
	df := session.ReadStream().From(&counter{})
	users, _ := usersTable(t, session)
	sink := func(df *engine.DataFrame) engine.DataStreamWriter {
		return df.WriteStream().Format("json").Option("path", dir+"/out").Option("checkpointLocation", dir+"/ck")
	}
	must(t, sink(df).Validate(t.Context()))
	for want, writer := range map[string]engine.DataStreamWriter{
		"PARSE_SYNTAX_ERROR":       sink(df.Select("n +").Filter("absent")),
		"cannot have a name":       sink(df.Filter("n > 1 AS big")),
		"at least one":             sink(df.GroupBy("n").Agg()),
		"STREAMING_OUTPUT_MODE":    sink(df.GroupBy("n").Agg("count(*)")),
		"Did you mean `update`":    sink(df).OutputMode("updat"),
		"Did you mean `json`":      sink(df).Format("jsno"),
		"`pth`":                    sink(df).Option("pth", "x"),
		"Unknown option `path`":    sink(df).Foreach(&collector{}),
		"The sink is nil":          df.WriteStream().Foreach(nil),
		"has no format":            df.WriteStream(),
		"Continuous processing":    sink(df).Trigger(engine.Continuous(time.Second)),
		"negative":                 sink(df).Trigger(engine.ProcessingTime(-1)),
		"different sessions":       sink(df.Union(newSession(t).ReadStream().From(&counter{}))),
		"UNSUPPORTED_JOIN_TYPE":    sink(df.Join(df, "sideways", "true")),
		"cannot be a streaming":    sink(session.ReadStream().Format("noop").Load()),
		"would ignore":             sink(session.ReadStream().Option("a", "b").From(&counter{})),
		"The source is nil":        sink(session.ReadStream().From(nil)),
		"`refreshInterval`":        sink(df.Join(users.Option("refreshInterval", "1 month").Load(), engine.InnerJoin, "n = id")),
		"spark.sql.caseSensitive=": sink(newSession(t, conf("spark.sql.caseSensitive", "true")).ReadStream().From(&counter{})),
	} {
		refused(t, writer, want)
	}
	equal(t, "files", filesUnder(t, dir), nil)
}

func TestErrorsCarryClassAndPosition(t *testing.T) {
	session := newSession(t, engine.WithRedactor(strings.NewReplacer("hunter2", "***").Replace))
	must(t, session.ReadStream().From(&counter{last: 1}).CreateOrReplaceTempView("numbers"))
	sql := "SELECT n,\n  m FROM numbers"
	refusal := refusalOf(t, session.SQL(sql).WriteStream().Format("noop"), "line 2, column 3")
	equal(t, "class", refusal.Class, "UNRESOLVED_COLUMN.WITH_SUGGESTION")
	equal(t, "position", refusal.Position, engine.Position{Line: 2, Column: 3, Text: sql})

	sql = "SELECT CAST(concat(:p, n) AS INT) FROM numbers"
	writer := session.SQL(sql, engine.Parameters{"p": "hunter2"}).WriteStream().Format("noop").Option("checkpointLocation", t.TempDir())
	query := start(t, writer)
	failure, _ := errors.AsType[*engine.QueryError](query.AwaitTermination(t.Context()))
	equal(t, "class", failure.Class, "CAST_INVALID_INPUT")
	equal(t, "position", failure.Position, engine.Position{Line: 1, Column: 8, Text: sql})
	snapshot := query.Snapshot()
	if shown := fmt.Sprint(failure, snapshot.Err, snapshot.Status, snapshot.Query.Plan, query.Explain()); strings.Contains(shown, "hunter2") {
		t.Errorf("the secret shows: %s", shown)
	}
}

func TestForeachBatchGetsRecordsThatLast(t *testing.T) {
	var kept [][]arrow.RecordBatch
	finish(t, newSession(t).ReadStream().From(&counter{last: 3}).Filter("n <> 2").WriteStream().
		ForeachBatch(func(_ context.Context, _ int64, records []arrow.RecordBatch) error {
			kept = append(kept, records)
			return nil
		}))
	var values []string
	for _, records := range kept {
		values = append(values, fmt.Sprint(records[0].ColumnName(0), records[0].Column(0).(*array.Int64).Int64Values()))
	}
	equal(t, "records", values, []string{"n[1]", "n[]", "n[3]"})
}

// scriptedWriter notes its calls; it skips batch 0 and fails in batch 2.
type scriptedWriter struct{ calls []string }

func (w *scriptedWriter) Open(_ context.Context, batchID int64) (bool, error) {
	w.calls = append(w.calls, fmt.Sprint("open ", batchID))
	return batchID > 0, nil
}

func (w *scriptedWriter) Process(_ context.Context, row data.Row) error {
	if w.calls = append(w.calls, fmt.Sprint(row)); row[0] == int64(3) {
		return errors.New("three")
	}
	return nil
}

func (w *scriptedWriter) Close(_ context.Context, cause error) error {
	w.calls = append(w.calls, fmt.Sprint("close ", cause))
	return nil
}

func TestForeachLifeCycle(t *testing.T) {
	w := &scriptedWriter{}
	fail(t, newSession(t).ReadStream().From(&counter{last: 4}).WriteStream().Option("checkpointLocation", t.TempDir()).Foreach(w))
	equal(t, "calls", strings.Join(w.calls, ", "), "open 0, close <nil>, open 1, [2], close <nil>, open 2, [3], close three")
}

func TestSettingsThatChangeAStart(t *testing.T) {
	var log strings.Builder
	for _, check := range []string{"true", "false"} {
		session := newSession(t, engine.WithLogger(slog.New(slog.NewTextHandler(&log, nil))), engine.WithConf(map[string]string{
			streaming + "unsupportedOperationCheck": check, "spark.sql.adaptive.enabled": "true", "spark.sql.shuffle.partitions": "8",
		}))
		writer := session.ReadStream().From(&counter{}).WriteStream().OutputMode(engine.Complete).Format("noop")
		if check == "true" {
			refused(t, writer, "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION")
		} else {
			finish(t, writer)
		}
	}
	for _, want := range []string{"keys=spark.sql.shuffle.partitions", "level=WARN msg=\"adaptive execution"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %s:\n%s", want, &log)
		}
	}
}

func TestAFormatThatWasNotRegisteredNamesItsPackage(t *testing.T) {
	writer := newSession(t).ReadStream().From(memory.NewStream("n BIGINT")).WriteStream()
	refused(t, writer.Format("Kafka"), "engine/connector/kafka", "engine.WithFormats")
}
