//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// startServing returns once the runner serves on a free port, whether or not it has started a query.
func startServing(t *testing.T, env []string, args ...string) runner {
	t.Helper()
	p := start(t, env, runnerBinary, append(args, "--listen", "127.0.0.1:0")...)
	return runner{process: p, url: p.await(t, `(http://127\.0\.0\.1:\d+)/`)}
}

func (r runner) awaitStatus(t *testing.T, route string, want int) {
	t.Helper()
	eventually(t, func() error {
		if status, _, err := fetch(client, r.url+route); status != want {
			return fmt.Errorf("%s answers %d (%v), want %d", route, status, err, want) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

// expectExit checks a process's exit status, and that its output has the texts.
func expectExit(t *testing.T, p *process, want int, texts ...string) {
	t.Helper()
	if status := p.exitStatus(t); status != want {
		t.Errorf("exit status %d, want %d", status, want)
	}
	for _, text := range texts {
		if !strings.Contains(p.log(), text) {
			t.Errorf("the output lacks %q", text)
		}
	}
}

func sendSignal(t *testing.T, p *process, signal syscall.Signal) {
	t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

// The first query is new in each version, so a stand-by opens it before it meets a lock.
const rollingPipeline = `conf: {spark.sql.streaming.checkpointLocation: ck}
sources:
  numbers: {format: rate-micro-batch, options: {rowsPerBatch: 3}}
queries:
  - {name: "${VERSION}", sql: SELECT value FROM numbers, trigger: {processingTime: 1 hour}, sink: {format: noop}}
  - name: copy
    sql: SELECT CAST(value AS STRING) FROM numbers
    trigger: {processingTime: 50 milliseconds}
    sink: {format: text, options: {path: out}}
`

func TestAStandByTakesOver(t *testing.T) {
	dir := t.TempDir()
	path := writeFile(t, filepath.Join(dir, "p.yaml"), rollingPipeline)
	version := func(name string, flags ...string) runner {
		return startServing(t, []string{"VERSION=" + name}, append([]string{"run", path}, flags...)...)
	}
	holder := version("first", "--wait-for-lock")
	holder.awaitStatus(t, "/readyz", http.StatusOK)
	expectExit(t, version("impatient").process, 2, fmt.Sprintf("process %d", holder.cmd.Process.Pid))

	quitter := version("quitter", "--wait-for-lock")
	quitter.await(t, "standing by")
	sendSignal(t, quitter.process, syscall.SIGTERM)
	expectExit(t, quitter.process, 0)

	for i, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		next := version("v"+strconv.Itoa(i), "--wait-for-lock")
		next.await(t, "standing by")
		next.awaitStatus(t, "/healthz", http.StatusOK)
		next.awaitStatus(t, "/readyz", http.StatusServiceUnavailable)
		if strings.Contains(next.log(), "batch done") {
			t.Error("the stand-by ran a batch")
		}
		sendSignal(t, holder.process, signal)
		next.awaitStatus(t, "/readyz", http.StatusOK)
		next.await(t, "batch done +query=copy")
		next.await(t, "batch done +query=v")
		holder = next
	}
	sendSignal(t, holder.process, syscall.SIGTERM)
	expectExit(t, holder.process, 0)

	var values []int
	for _, file := range must(filepath.Glob(filepath.Join(dir, "out", "part-*")))(t) {
		for line := range strings.FieldsSeq(string(must(os.ReadFile(file))(t))) {
			values = append(values, must(strconv.Atoi(line))(t))
		}
	}
	slices.Sort(values)
	batches := regexp.MustCompile(`query=copy batch=(\d+)`).FindAllStringSubmatch(holder.log(), -1)
	if want := 3 * (must(strconv.Atoi(batches[len(batches)-1][1]))(t) + 1); len(values) != want || values[want-1] != want-1 || len(slices.Compact(values)) != want {
		t.Errorf("want each value below %d once, got %v", want, values)
	}
}

func TestTheShutdownTimeoutBoundsABatchThatHangs(t *testing.T) {
	dir := t.TempDir()
	path := writeFile(t, filepath.Join(dir, "p.yaml"), `sources:
  numbers: {format: rate-micro-batch, options: {rowsPerBatch: 50000}}
queries:
  - {name: q, sql: SELECT * FROM numbers, checkpointLocation: ck, sink: {format: console, options: {style: json}}}
`)
	// The batch prints far more than a pipe holds, and only its first byte is read.
	rows, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	var stderr bytes.Buffer
	cmd := command(t, nil, runnerBinary, "run", path, "--listen", "off", "--shutdown-timeout", "200ms")
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := errors.Join(cmd.Start(), stdout.Close()); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	must(rows.Read(make([]byte, 1)))(t)
	_, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()
	if status := cmd.ProcessState.ExitCode(); status != 1 || !strings.Contains(stderr.String(), "--shutdown-timeout of 200ms") {
		t.Errorf("exit status %d:\n%s", status, &stderr)
	}
	again := output(t, command(t, nil, runnerBinary, "run", path, "--listen", "off", "--trigger", "available-now"))
	if n := strings.Count(again, `"batchId":0,`); n != 50000 {
		t.Errorf("the next run printed %d rows of the interrupted batch", n)
	}
}

func TestReadinessFollowsTheFailurePolicy(t *testing.T) {
	failing := func(t *testing.T, policy string) (r runner, table string) {
		dir := t.TempDir()
		table = writeFile(t, filepath.Join(dir, "factor.txt"), "x")
		r = startServing(t, nil, "run", writeFile(t, filepath.Join(dir, "p.yaml"), `conf: {spark.sql.streaming.checkpointLocation: ck}
sources:
  numbers: {format: rate-micro-batch, options: {rowsPerBatch: 1}}
tables:
  factor: {format: text, options: {path: factor.txt}}
queries:
  - {name: healthy, sql: SELECT * FROM numbers, trigger: {processingTime: 50 milliseconds}, sink: {format: noop}}
  - name: broken
    sql: SELECT n.value * CAST(f.value AS INT) FROM numbers n, factor f
    trigger: {processingTime: 50 milliseconds}
    sink: {format: noop}
    onFailure: `+policy))
		r.await(t, "query failed")
		return r, table
	}
	t.Run("exit", func(t *testing.T) {
		r, _ := failing(t, "exit")
		expectExit(t, r.process, 1, "[CAST_INVALID_INPUT]", "query stopped  query=healthy")
	})
	t.Run("continue", func(t *testing.T) {
		r, _ := failing(t, "continue")
		r.await(t, `(?s)query failed.*query=healthy batch=.*query=healthy batch=`)
		r.awaitStatus(t, "/readyz", http.StatusServiceUnavailable)
		r.awaitStatus(t, "/healthz", http.StatusOK)
		sendSignal(t, r.process, syscall.SIGTERM)
		expectExit(t, r.process, 1, "[CAST_INVALID_INPUT]")
	})
	t.Run("restart", func(t *testing.T) {
		r, table := failing(t, "{action: restart, initialBackoff: 100 milliseconds, maxBackoff: 200 milliseconds}")
		r.await(t, "in=200ms attempt=3")
		r.awaitStatus(t, "/readyz", http.StatusServiceUnavailable)
		writeFile(t, table, "2")
		r.await(t, "batch done +query=broken")
		r.awaitStatus(t, "/readyz", http.StatusOK)
		sendSignal(t, r.process, syscall.SIGTERM)
		expectExit(t, r.process, 0)
	})
}

// No Kubernetes runs here: the test plays its part, with the manifest's arguments, files and probes.
func TestTheKubernetesManifestRolls(t *testing.T) {
	type probe struct {
		Get struct{ Path string } `yaml:"httpGet"`
	}
	var manifest struct {
		Data map[string]string
		Spec struct {
			Strategy struct {
				Rolling map[string]int `yaml:"rollingUpdate"`
			}
			Template struct {
				Spec struct {
					Grace      int `yaml:"terminationGracePeriodSeconds"`
					Containers []struct {
						Args      []string
						Env       []struct{ Name, Value string }
						Liveness  probe `yaml:"livenessProbe"`
						Readiness probe `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	dir := t.TempDir()
	text := must(os.ReadFile(deployed(t, "deploy/kubernetes.yaml", dir,
		"0.0.0.0:9464", "127.0.0.1:0", "- /pipeline/", "- "+dir+"/", "value: /checkpoints", "value: "+dir+"/checkpoints")))(t)
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		if err := documents.Decode(&manifest); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range manifest.Data {
		writeFile(t, filepath.Join(dir, name), content)
	}
	container := manifest.Spec.Template.Spec.Containers[0]
	var env []string
	for _, variable := range container.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	timeout := must(time.ParseDuration(regexp.MustCompile(`--shutdown-timeout=(\w+)`).FindStringSubmatch(strings.Join(container.Args, " "))[1]))(t)
	if grace := time.Duration(manifest.Spec.Template.Spec.Grace) * time.Second; grace <= timeout || manifest.Spec.Strategy.Rolling["maxUnavailable"] < 1 {
		t.Errorf("the old pod would be killed early (%v for %v), or never stopped (%v)", grace, timeout, manifest.Spec.Strategy.Rolling)
	}

	old := startServing(t, env, container.Args...)
	old.awaitStatus(t, container.Readiness.Get.Path, http.StatusOK)
	next := startServing(t, env, container.Args...)
	next.await(t, "standing by")
	next.awaitStatus(t, container.Liveness.Get.Path, http.StatusOK)
	next.awaitStatus(t, container.Readiness.Get.Path, http.StatusServiceUnavailable)
	sendSignal(t, old.process, syscall.SIGTERM)
	expectExit(t, old.process, 0)
	next.awaitStatus(t, container.Readiness.Get.Path, http.StatusOK)
}
