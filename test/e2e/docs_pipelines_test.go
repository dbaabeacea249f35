//go:build e2e

package e2e

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sparkline/sparkline/test/internal/markdown"
)

// basePipeline completes the manual's fragments.
const basePipeline = `
sources:
  orders:
    format: json
    schema: id BIGINT, user STRING, amount DOUBLE, ts TIMESTAMP
    options: {path: in}
  messages:
    format: kafka
    options: {kafka.bootstrap.servers: "localhost:9092", subscribe: orders}
queries:
  - sql: SELECT id FROM orders UNION ALL SELECT offset FROM messages
    checkpointLocation: checkpoint
    sink: {format: console}
`

// completed returns a whole pipeline as it stands. A fragment's keys go into basePipeline: at the top, or where its mark says.
func completed(t *testing.T, block markdown.Block) string {
	var pipeline, fragment map[string]any
	if err := cmp.Or(yaml.Unmarshal([]byte(basePipeline), &pipeline), yaml.Unmarshal([]byte(block.Text), &fragment)); err != nil {
		t.Fatal(err)
	}
	if fragment["sources"] != nil && fragment["queries"] != nil {
		return block.Text
	}
	place := pipeline
	for _, key := range strings.FieldsFunc(block.Argument, func(r rune) bool { return r == '.' }) {
		value := place[key]
		if list, ok := value.([]any); ok {
			value = list[0]
		}
		if place, _ = value.(map[string]any); place == nil {
			t.Fatalf("the base pipeline has no %s", block.Argument)
		}
	}
	maps.Copy(place, fragment)
	return string(must(yaml.Marshal(pipeline))(t))
}

func TestManualPipelinesAreValid(t *testing.T) {
	store, standIn := startS3(t), startStandIn(t)
	env := []string{
		"S3_KEY=" + s3AccessKey, "S3_SECRET=" + s3SecretKey, "REGISTRY_URL=http://" + standIn,
		"DB_PASSWORD=example-only", "KAFKA_PASSWORD=example-only",
	}
	bucket := strings.NewReplacer("http://localhost:9000", "<store>", "s3a://shop/", "s3a://"+s3Bucket+"/")
	checked := 0
	for _, page := range must(markdown.ReadAll(root))(t) {
		for _, block := range page.Blocks {
			if block.Language != "yaml" || block.Mark == "skip" {
				continue
			}
			checked++
			t.Run(block.Place, func(t *testing.T) {
				dir := t.TempDir()
				if err := os.MkdirAll(filepath.Join(dir, "in/orders"), 0o700); err != nil {
					t.Fatal(err)
				}
				writeFile(t, filepath.Join(dir, "users.csv"), "user,country\n")
				writeFile(t, filepath.Join(dir, "order.avsc"), `{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}]}`)
				pipeline := serverAddress.ReplaceAllString(bucket.Replace(completed(t, block)), standIn)
				pipeline = strings.NewReplacer("<store>", store.endpoint, "/var/lib/sparkline", dir).Replace(pipeline)
				output(t, command(t, env, runnerBinary, "validate", writeFile(t, filepath.Join(dir, "pipeline.yaml"), pipeline)))
			})
		}
	}
	if checked == 0 {
		t.Error("the manual has no pipelines")
	}
}
