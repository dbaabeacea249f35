//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// retried is for setting a test up: just after its start, SeaweedFS may close a connection of its own and answer 500.
func retried(options *s3.Options) { options.RetryMaxAttempts = 5 }

func (s *s3Server) put(t *testing.T, objects map[string]string) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for key, content := range objects {
		group.Go(func() error {
			_, err := s.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String(s3Bucket), Key: &key, Body: strings.NewReader(content)}, retried)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

// read returns the objects below a prefix. One that goes meanwhile is an error.
func (s *s3Server) read(t *testing.T, prefix string) (map[string]string, error) {
	objects := map[string]string{}
	for pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: aws.String(s3Bucket), Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			return nil, err
		}
		for _, item := range page.Contents {
			object, err := s.client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: aws.String(s3Bucket), Key: item.Key})
			if err != nil {
				return nil, err
			}
			content, err := io.ReadAll(object.Body)
			if _ = object.Body.Close(); err != nil {
				return nil, err
			}
			objects[*item.Key] = string(content)
		}
	}
	return objects, nil
}

// checkIDs wants the ids from 0 up to a count, once each, both for a reader that follows a sink's log and for one that lists the folder.
func (s *s3Server) checkIDs(t *testing.T, folder string, count int) {
	t.Helper()
	logged, times := map[string]bool{}, map[int]int{}
	objects := must(s.read(t, folder+"/"))(t)
	for key, content := range objects {
		if strings.Contains(key, "/_spark_metadata/.") {
			continue
		}
		for line := range strings.Lines(strings.TrimPrefix(strings.TrimPrefix(content, "v1"), "\n")) {
			var fields struct {
				ID   int
				Path string
			}
			if err := json.Unmarshal([]byte(line), &fields); err != nil {
				t.Fatalf("%s: %v", key, err)
			}
			if fields.Path == "" {
				times[fields.ID]++
			} else {
				logged[strings.TrimPrefix(must(url.PathUnescape(fields.Path))(t), "s3a://"+s3Bucket+"/")] = true
			}
		}
	}
	maps.DeleteFunc(objects, func(key, _ string) bool { return strings.Contains(key, "/_spark_metadata/") })
	if listed, named := slices.Sorted(maps.Keys(objects)), slices.Sorted(maps.Keys(logged)); !slices.Equal(listed, named) {
		t.Errorf("the folder has %v, and its log names %v", listed, named)
	}
	for id := range max(count, len(times)) {
		if times[id] != 1 || id >= count {
			t.Fatalf("id %d was written %d times, among %d ids of %d", id, times[id], len(times), count)
		}
	}
}

// bucketPipeline drops duplicates, joins a table and writes partitions, with everything below one folder of the bucket.
func (s *s3Server) bucketPipeline(t *testing.T, folder string, filesPerBatch int) string {
	s.put(t, map[string]string{folder + "/kinds.csv": "0,even\n1,12:30 odd\n"})
	return writeFile(t, filepath.Join(t.TempDir(), "pipeline.yaml"), fmt.Sprintf(`
conf:
  spark.hadoop.fs.s3a.endpoint: %s
  spark.hadoop.fs.s3a.access.key: %s
  spark.hadoop.fs.s3a.secret.key: %s
  spark.hadoop.fs.s3a.path.style.access: true
  spark.sql.streaming.stateStore.minDeltasForSnapshot: 3
sources:
  events: {format: json, schema: id BIGINT, options: {path: "s3://%[4]s/in", maxFilesPerTrigger: %[5]d}}
tables:
  kinds: {format: csv, schema: "rest BIGINT, kind STRING", options: {path: "s3a://%[4]s/kinds.csv"}}
views:
  - {name: unique, sql: SELECT * FROM events, dropDuplicates: [id]}
queries:
  - name: ids
    sql: SELECT id, kind FROM unique JOIN kinds ON id %% 2 = rest
    checkpointLocation: s3a://%[4]s/checkpoint
    sink: {format: json, partitionBy: [kind], options: {path: "s3a://%[4]s/out"}}
`, s.endpoint, s3AccessKey, s3SecretKey, s3Bucket+"/"+folder, filesPerBatch))
}

// events returns a file for each id of a range. Each repeats an earlier id, which only the state can drop.
func events(folder string, from, to int) map[string]string {
	files := map[string]string{}
	for id := from; id < to; id++ {
		files[fmt.Sprintf("%s/in/%05d.json", folder, id)] = fmt.Sprintf("{\"id\":%d}\n{\"id\":%d}\n", id, id/2)
	}
	return files
}

func (s *s3Server) awaitCommit(t *testing.T, folder string, batch int) {
	t.Helper()
	eventually(t, func() error {
		_, err := s.client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String(s3Bucket), Key: aws.String(fmt.Sprintf("%s/checkpoint/commits/%d", folder, batch))})
		return err
	})
}

func TestAQueryInABucket(t *testing.T) {
	s := startS3(t)
	// The environment has the right endpoint and a wrong key, so only the pipeline's settings can sign in.
	env := append(s.env(), "AWS_SECRET_ACCESS_KEY=wrong")
	run := func(t *testing.T, pipeline string, args ...string) *process {
		return start(t, env, runnerBinary, append([]string{"run", pipeline, "--listen", "off"}, args...)...)
	}
	finish := func(t *testing.T, pipeline string) {
		last := run(t, pipeline, "--trigger", "available-now")
		if status := last.exitStatus(t); status != 0 || strings.Contains(last.log(), s3SecretKey) || strings.Contains(last.log(), "fs.s3a") {
			t.Fatalf("exit status %d", status)
		}
	}

	t.Run("killed at random, with more than a page of files", func(t *testing.T) {
		const files = 1100
		pipeline, random := s.bucketPipeline(t, "kill", 50), rand.New(rand.NewPCG(7, 9))
		s.put(t, events("kill", 0, files))
		for round := range 5 {
			victim := run(t, pipeline)
			victim.await(t, "query started")
			s.awaitCommit(t, "kill", 3*round)
			time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
			_ = victim.cmd.Process.Kill()
			victim.exitStatus(t)
		}
		finish(t, pipeline)
		s.checkIDs(t, "kill/out", files)
		output(t, command(t, s.env(), runnerBinary, "checkpoint", "verify", "s3a://"+s3Bucket+"/kill/checkpoint"))
	})

	t.Run("a newer process fences the older", func(t *testing.T) {
		pipeline := s.bucketPipeline(t, "fence", 2)
		s.put(t, events("fence", 0, 20))
		older := run(t, pipeline)
		s.awaitCommit(t, "fence", 1)
		newer := run(t, pipeline)
		newer.await(t, "query started")
		s.put(t, events("fence", 20, 24))
		if older.await(t, fmt.Sprintf("fenced.*process %d", newer.cmd.Process.Pid)); older.exitStatus(t) != 1 || newer.stop(t) != 0 {
			t.Fatal("the older process must fail, and the newer one run on")
		}
		finish(t, pipeline)
		s.checkIDs(t, "fence/out", 24)
	})

	t.Run("a file of several parts and splits", func(t *testing.T) {
		const rows = 200_000
		s.put(t, map[string]string{"large/in/seed": "x"})
		pipeline := func(source, sql, sink string) string {
			return writeFile(t, filepath.Join(t.TempDir(), "pipeline.yaml"), fmt.Sprintf(
				"sources: {rows: %s}\nqueries: [{sql: %q, checkpointLocation: checkpoint, sink: %s}]", source, sql, sink))
		}
		at := func(folder string) string {
			return fmt.Sprintf(`options: {path: "s3a://%s/large/%s"}`, s3Bucket, folder)
		}
		for _, step := range []string{
			pipeline("{format: text, "+at("in")+"}", fmt.Sprintf("SELECT explode(sequence(0, %d)) AS id, repeat(value, 100) AS pad FROM rows", rows-1), "{format: json, "+at("padded")+"}"),
			pipeline("{format: json, schema: id INT, "+at("padded")+"}", "SELECT id FROM rows", "{format: parquet, "+at("parquet")+"}"),
			pipeline("{format: parquet, schema: id INT, "+at("parquet")+"}", "SELECT id FROM rows", "{format: json, "+at("out")+"}"),
		} {
			output(t, command(t, s.env(), runnerBinary, "run", step, "--listen", "off", "--trigger", "available-now"))
		}
		s.checkIDs(t, "large/out", rows)
	})

	t.Run("the server restarts under a running query", func(t *testing.T) {
		pipeline := s.bucketPipeline(t, "restart", 2)
		s.put(t, events("restart", 0, 30))
		query := startRunner(t, env, "run", pipeline)
		s.awaitCommit(t, "restart", 1)
		s.restart(t)
		s.awaitCommit(t, "restart", 14)
		if metrics := string(must(get(query.url + "/metrics"))(t)); !strings.Contains(metrics, `service="s3"`) || query.stop(t) != 0 {
			t.Errorf("no retry was counted, or the query failed")
		}
		s.checkIDs(t, "restart/out", 30)
	})
}

func TestOnlyThePackageObjectstoreLinksACloudSDK(t *testing.T) {
	links := func(packages ...string) string {
		return output(t, command(t, nil, "go", append([]string{"list", "-deps"}, packages...)...))
	}
	without, with := links(root+"/engine", root+"/engine/connector/file", root+"/engine/connector/parquet"), links(root+"/engine/connector/objectstore")
	for _, sdk := range []string{"github.com/aws/", "github.com/Azure/", "google.golang.org/api/", "gocloud.dev/"} {
		if strings.Contains(without, sdk) || !strings.Contains(with, sdk) {
			t.Errorf("%s is linked by the engine, or not by objectstore", sdk)
		}
	}
	if strings.Contains(with, "envoyproxy") {
		t.Error("objectstore links gRPC's xDS stack, which slows every start")
	}
}
