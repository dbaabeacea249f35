//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// sparkEvents writes an application's start, and one batch of its query q for each id. The query's id is that of the application.
func sparkEvents(app int, batches ...int) string {
	text := fmt.Sprintf(`{"Event":"SparkListenerApplicationStart","App Name":"<i>shop %d","App ID":"app-%[1]d","Timestamp":%[1]d}`+"\n", app)
	for _, batch := range batches {
		text += fmt.Sprintf(`{"Event":"org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent","progress":{`+
			`"id":"%032x","runId":"%032[1]x","name":"q","timestamp":"2024-01-01T00:00:%02[2]dZ","batchId":%[2]d,"durationMs":{"addBatch":80,"triggerExecution":100},`+
			`"sources":[{"description":"Rate","numInputRows":2}],"sink":{"description":"FileSink[/out]","numOutputRows":-1}}}`+"\n", app, batch)
	}
	return text
}

func TestWatchShowsTheJobsInABucket(t *testing.T) {
	store := startS3(t)
	store.put(t, map[string]string{"logs/eventlog_v2_app-1/events_1_app-1": sparkEvents(1, 0, 1), "logs/app-2.inprogress": sparkEvents(2, 0)})
	logs := "s3a://" + s3Bucket + "/logs"
	watcher := startRunner(t, store.env(), "watch", logs, "--interval", "200ms", "--silent-after", "10m")
	watcher.await(t, `(?s)query started.*query started`)
	store.put(t, map[string]string{"logs/eventlog_v2_app-1/events_2_app-1": sparkEvents(1, 2, 3)})
	watcher.await(t, "batch=3")

	if summary := output(t, command(t, store.env(), runnerBinary, "watch", "--once", logs)); !strings.Contains(summary, "batches 4,") || !strings.Contains(summary, "batches 1,") {
		t.Error(summary)
	}

	p := openPage(t, watcher.url)
	p.await("#queries a", "<i>shop 1 · running")
	p.await("#batch", "phases laid out from Spark's durations")
	p.click("#queries a.silent")
	p.await("#summary", "Spark application <i>shop 2")
	p.await("#notices", "Spark has said nothing of this query since 2024-01-01")
	p.await("#diagnosis", "The job has gone silent")
	if text := p.texts("body")[0]; strings.Contains(text, "undefined") || strings.Contains(text, "NaN") {
		t.Error(text)
	}
	p.checkConsole()
}
