package main

import "testing"

func TestCommonMistakesInSQLGetTheirNextStep(t *testing.T) {
	const timed = "views: [{name: timed, sql: SELECT timestamp_seconds(n) AS ts FROM events, watermark: {column: ts, delay: 1 second}}]\n"
	for _, c := range []struct {
		sql, want string
		status    int
	}{
		{"SELECT col('n') FROM events", "Write the column's name alone", 2},
		{"SELECT n FROM events WHERE n > ${LEAST}", "under `parameters`", 2},
		{"SELECT n FROM events GROUP BY n WHERE n > 1", "goes in HAVING", 2},
		{"SELECT count(*) FROM timed GROUP BY date_trunc('minute', ts)", "computed from one", 2},
		{`SELECT regexp_extract(concat('[.', n, ']'), '\[(.*)\]', 1) FROM events`, "write it raw", 1},
		{"SELECT to_timestamp(s, '%Y-%m-%d') FROM events", "written for strftime", 1},
	} {
		path := project(t, sources+timed+"queries:\n- sink: {format: noop}\n  sql: |\n    "+c.sql)
		invoke(t, "run", path, "--trigger", "available-now").expect(t, c.status, c.want)
	}
}

func TestAPipelineWithoutACommand(t *testing.T) {
	invoke(t, "pipeline.yaml").expect(t, 2, "`runner run PIPELINE`")
}
