package pipeline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

const oneQuery = "queries: [{sql: SELECT 1, sink: {format: noop}}]\n"

func environment(pairs ...string) Environment {
	return func(name string) (string, bool) {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1], true
			}
		}
		return "", false
	}
}

func parse(t *testing.T, text string, env ...string) *File {
	t.Helper()
	f, err := Parse("p.yaml", []byte(text), environment(env...))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEveryKey(t *testing.T) {
	f := parse(t, `
conf: {spark.sql.streaming.checkpointLocation: checkpoints}
sources:
  raw: &json
    format: json
    schema: id BIGINT
    options: {Path: in/orders, maxFilesPerTrigger: 1}
    watermark: {column: ts, delay: 10 minutes}
  other:
    <<: *json
    options: {path: "s3://bucket/in"}
tables:
  users: {format: csv, options: {path: users.csv, header: true}, refreshInterval: 5 minutes}
views:
  - {name: a, sql: SELECT 1, dropDuplicates: [], observe: {name: m, metrics: ["count(*) AS n"]}}
  - {name: b, sql: SELECT 2, dropDuplicatesWithinWatermark: [id]}
queries:
  - name: revenue
    sql: SELECT '${NOT_EXPANDED}'
    outputMode: Update
    trigger: {processingTime: 2 seconds}
    checkpointLocation: ck
    onFailure: {action: restart, initialBackoff: 5 seconds, maxRestarts: 3}
    sink: {format: json, partitionBy: [day]}
  - {sql: SELECT 3, trigger: {availableNow: true}, onFailure: continue, sink: {format: noop}}
`)
	in := func(path string) string { return filepath.Join(f.Dir, path) }
	first, second := f.Queries[0], f.Queries[1]
	for i, c := range [][2]any{
		{f.Conf[0].Value.Value, in("checkpoints")},
		{f.Sources[0].Options.Map(), map[string]string{"Path": in("in/orders"), "maxFilesPerTrigger": "1"}},
		{f.Sources[1].Options.Map(), map[string]string{"path": "s3://bucket/in"}},
		{f.Sources[1].Watermark.Delay.Value, "10 minutes"},
		{f.Tables[0].Options.Map(), map[string]string{"path": in("users.csv"), "header": "true", "refreshInterval": "5 minutes"}},
		{len(f.Views[0].Deduplication.Columns), 0},
		{Values(f.Views[0].Observation.Metrics), []string{"count(*) AS n"}},
		{f.Views[1].Deduplication.WithinWatermark, true},
		{first.SQL.Value, "SELECT '${NOT_EXPANDED}'"},
		{first.OutputMode.Value + " " + second.OutputMode.Value, "update append"},
		{first.Trigger.Interval, 2 * time.Second},
		{first.CheckpointLocation.Value, in("ck")},
		{first.OnFailure, FailurePolicy{Restart, 5 * time.Second, time.Minute, 3}},
		{Values(first.Sink.PartitionBy), []string{"day"}},
		{second.Trigger.Kind, AvailableNow},
		{second.OnFailure.Action, Continue},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("check %d: got %v, want %v", i, c[0], c[1])
		}
	}
}

func TestFaultsHaveAPlaceAndANextStep(t *testing.T) {
	query := func(more string) string { return "queries:\n- sql: SELECT 1\n  sink: {format: noop}\n  " + more }
	for _, c := range []struct{ text, place, want string }{
		{"", "1:1", "empty"},
		{"- a", "1:1", "must be a mapping"},
		{"conf: {}", "1:1", "no `queries`"},
		{"querys: []", "1:1", "Did you mean `queries`?"},
		{oneQuery + "---\nconf: {}", "2:1", "second YAML document"},
		{"conf:\n\ta: b", "2:1", "spaces, not tabs"},
		{"conf: {a: \xff}", "1", "UTF-8"},
		{"sources:\n  a: {schema: x INT}", "2:3", "needs `format`"},
		{"sources:\n  a: {format: json, watermark: {column: ts}}", "2:32", "needs `delay`"},
		{"sources:\n  a: {format: json, options: {x: [1]}}", "2:34", "single value"},
		{"sources:\n  a: {format: json, options: {x: 1, X: 2}}", "2:37", "another letter case"},
		{"sources:\n  a: {format: json, options: {nullValue: null}}", "2:31", "in quotes"},
		{"sources:\n  a: {format: json}\n  a: {format: csv}", "3:3", "already given at line 2"},
		{"sources:\n  a: {format: json}\nviews: [{name: A, sql: x}]", "3:16", "already used at line 2"},
		{"views: [{name: a, sql: x, dropDuplicates: [], dropDuplicatesWithinWatermark: []}]", "1:78", "not both"},
		{"conf: &a {<<: *a}", "1:7", "merges itself"},
		{"conf:\n  a: x${MISSING}", "2:7", "MISSING is not set"},
		{"conf:\n  a: ${OPEN", "2:6", "closing brace"},
		{"conf:\n  a: ${file:absent}", "2:6", "cannot be read"},
		{"conf:\n  a:\u00A0b", "2:3", "no-break space"},
		{"conf:\n  a: !secret b", "2:6", "tag !secret"},
		{"sources:\n  a: {format: json, path: in}", "2:21", "`options: {path: …}`"},
		{"sources:\n  a: {format: json, schema: x INT, y INT}", "2:36", "put the schema in quotes"},
		{"sources:\n  a:\n    format: json\n    options: {path: ${IN}}", "4:21", "needs quotes"},
		{"sources: [a]", "1:10", "`NAME: {format: json"},
		{"views: {a: {sql: x}}", "1:8", "`- {name: NAME"},
		{"views: [{name: a, sql: x, dropDuplicates: id}]", "1:43", "in brackets"},
		{"queries: [{sql: x, sink: console}]", "1:26", "`{format: console}`"},
		{query("trigger: 10 seconds"), "4:12", "`{processingTime: 10 seconds}`"},
		{query("watermark: {column: ts}"), "4:3", "on a source or a view"},
		{query("outputmode: update"), "4:3", "Did you mean `outputMode`?"},
		{query("outputMode: updat"), "4:15", "Did you mean `update`?"},
		{query("trigger: {once: true, availableNow: true}"), "4:12", "one key"},
		{query("trigger: {once: false}"), "4:19", "`true`"},
		{query("trigger: {processingTime: 5}"), "4:29", "not an interval"},
		{query("onFailure: retry"), "4:14", "`restart`"},
		{query("onFailure: {action: exit, maxRestarts: 1}"), "4:14", "Only `action: restart`"},
		{query("name: q\n- {name: q, sql: x, sink: {format: noop}}"), "5:10", "already at line 4"},
		{query("checkpointLocation: c\n- {checkpointLocation: ./c, sql: x, sink: {format: noop}}"), "5:24", "already used at line 4"},
		{"{\n\t\"queries\": [{\"sql\": \"é\", \"snk\": {}}]}", "2:27", "Did you mean `sink`?"},
	} {
		_, err := Parse("p.yaml", []byte(c.text), environment())
		if _, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(err.Error(), "p.yaml:"+c.place+": ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q:\n got %v\nwant %q at %s", c.text, err, c.want, c.place)
		}
	}
}

func TestAliasesCannotMultiplyWithoutBound(t *testing.T) {
	text := "sources:\n  s0: &s0 {format: json}\n"
	for i := 1; i < 20; i++ {
		text += fmt.Sprintf("  s%d: &s%[1]d {<<: [*s%d, *s%[2]d, *s%[2]d, *s%[2]d]}\n", i, i-1)
	}
	if _, err := Parse("p.yaml", []byte(text), environment()); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("got %v", err)
	}
}

// In each file the SQL has one @, whose place in the value must map to its place in the file.
func TestLocateInsideScalars(t *testing.T) {
	const start = "queries:\n- sink: {format: noop}\n  sql: "
	for name, text := range map[string]string{
		"plain":         start + "SELECT é, x@",
		"plain folded":  start + "SELECT a,\n     b,\n\n     c@",
		"literal":       start + "|  # note\n    SELECT a,\n\n      'b' @\n",
		"folded":        start + ">-\n    SELECT a,\n    b @",
		"single quoted": start + "'SELECT ''it''''s'',\n    @'",
		"double quoted": start + `"SELECT \"a\",\n\t'\\d\u00e9\x20', \` + "\n" + `   @"`,
		"anchored":      start + "&q !!str |\n    SELECT @",
		"json":          `{"queries": [{"sink": {"format": "noop"},` + "\n" + ` "sql": "SELECT '\ud83d\ude00\/',\n @"}]}`,
	} {
		f := parse(t, strings.ReplaceAll(text, "\n", "\r\n"))
		placeOfMark := func(text string) Position {
			before, _, _ := strings.Cut(text, "@")
			return Position{strings.Count(before, "\n") + 1, len([]rune(before[strings.LastIndex(before, "\n")+1:])) + 1}
		}
		sql := f.Queries[0].SQL
		inValue := placeOfMark(sql.Value)
		if got, want := f.Locate(sql, inValue.Line, inValue.Column), placeOfMark(text); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
		if got, want := f.Locate(sql, 99, 1), placeOfMark(text); got != (Position{want.Line, want.Column + 1}) {
			t.Errorf("%s: the end is at %v, want just after %v", name, got, want)
		}
	}
}

func TestEncodings(t *testing.T) {
	utf16LE := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(oneQuery)) {
		utf16LE = append(utf16LE, byte(unit), byte(unit>>8))
	}
	want := parse(t, oneQuery).Queries
	for _, content := range []string{"\ufeff" + oneQuery, string(utf16LE), oneQuery + "---\n"} {
		if got := parse(t, content).Queries; !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v", content, got)
		}
	}
}

func TestVariablesAndSecrets(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "key"), []byte("from-a-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Parse(filepath.Join(dir, "p.yaml"), []byte(oneQuery+`conf:
  a: ${HOST}:${PORT}
  b: ${UNSET:-x} ${EMPTY:-y} <${EMPTY}>
  c: ${file:key}
  d: $${HOST} $5 ${NESTED}
  e: ${DB_PASSWORD}
  password: spelled-out
  url: pg://me:in-a-url@db/x
`), environment("HOST", `db"host`, "PORT", "54", "EMPTY", "", "NESTED", "${PORT}", "DB_PASSWORD", "pw1"))
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"a": `db"host:54`, "b": "x y <>", "c": "from-a-file", "d": "${HOST} $5 ${PORT}"} {
		if got := f.Conf.Map()[key]; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	redacted := f.Redact(`"db\"host" 54 from-a-file pw1 spelled-out in-a-url`)
	if want := `"${HOST}" 54 ${file:key} ${DB_PASSWORD} (redacted) (redacted)`; redacted != want || f.Redact(redacted) != want {
		t.Errorf("got %s", redacted)
	}
	option, _ := f.Conf.Find("password")
	if text := f.Errorf(option.Key.Position, "bad").Error(); strings.Contains(text, "spelled-out") {
		t.Errorf("the excerpt shows a credential: %s", text)
	}
}

func TestParameterTypes(t *testing.T) {
	f := parse(t, oneQuery+`parameters:
  int: -12
  decimal: 1.50
  big: 12345678901234567890
  double: 1e3
  bool: true
  nothing: null
  quoted: "12"
  zip: 01234
  date: 2024-01-01
  variable: ${N}
  quotedVariable: "${N}"
`, "N", "7")
	for name, want := range map[string]string{
		"int": "int64 -12", "decimal": "data.Decimal 1.50", "big": "data.Decimal 12345678901234567890", "double": "float64 1000",
		"bool": "bool true", "nothing": "<nil> <nil>", "quoted": "string 12", "zip": "string 01234", "date": "string 2024-01-01",
		"variable": "int64 7", "quotedVariable": "string 7",
	} {
		if got := fmt.Sprintf("%T %[1]v", f.Parameters[name]); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(oneQuery + "conf: &a {x: '${A:-b}'}\nparameters: {<<: *a}")
	f.Add(`{"queries": [{"sql": "\u00e9", "sink": {"format": "noop"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") {
			t.Skip("would read outside the test's files")
		}
		file, err := Parse(filepath.Join(t.TempDir(), "p.yaml"), []byte(text), environment())
		if _, placed := errors.AsType[*Error](err); err != nil && !placed {
			t.Fatalf("an error without a place: %v", err)
		}
		if err == nil && file.Locate(file.Queries[0].SQL, 2, 3).Line < 1 {
			t.Fatal("the SQL has no place")
		}
	})
}
