//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	root     = "../.."
	patience = 2 * time.Minute
)

var (
	runnerBinary string
	client       = &http.Client{Timeout: patience, Transport: &http.Transport{}}
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sparkline-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	runnerBinary = filepath.Join(dir, "runner")
	if out, err := exec.Command("go", "build", "-o", runnerBinary, root+"/cmd/runner").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the runner: %v\n%s", err, out))
	}
	m.Run()
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v. `.ci/run tools` installs it", err)
	}
	return path
}

// command leaves out the caller's OTEL_* variables, so that nothing is exported to their collector.
func command(t *testing.T, env []string, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(tool(t, name), args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OTEL_") }), env...)
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}

// process is a program that runs until it is stopped, or the test ends.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	mu   sync.Mutex
	out  bytes.Buffer
}

func start(t *testing.T, env []string, name string, args ...string) *process {
	t.Helper()
	p := &process{cmd: command(t, env, name, args...), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.done
		if log := p.log(); t.Failed() {
			t.Logf("the end of %s's log:\n%s", filepath.Base(name), log[max(0, len(log)-3000):])
		}
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(text)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

// await returns the first group of a pattern, once the log matches it.
func (p *process) await(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	eventually(t, func() error {
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.log()); match == nil {
			return fmt.Errorf("the log lacks %s", pattern)
		}
		return nil
	})
	return match[len(match)-1]
}

func (p *process) exitStatus(t *testing.T) int {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		t.Fatal("the process did not exit")
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) stop(t *testing.T) int {
	t.Helper()
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	return p.exitStatus(t)
}

type runner struct {
	*process
	url string
	// temp is its folder for temporary files.
	temp string
}

// startRunner returns once the runner serves on a free port and has started a query.
func startRunner(t *testing.T, env []string, args ...string) runner {
	t.Helper()
	temp := t.TempDir()
	p := start(t, append(env, "TMPDIR="+temp), runnerBinary, append(args, "--listen", "127.0.0.1:0")...)
	p.await(t, "query started")
	return runner{p, p.await(t, `(https?://127\.0\.0\.1:\d+)/`), temp}
}

// freeAddresses returns distinct loopback addresses that nothing listens on.
func freeAddresses(t *testing.T, n int) []string {
	t.Helper()
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %v: %v", patience, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func fetch(client *http.Client, url string) (status int, body []byte, err error) {
	response, err := client.Get(url)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func get(url string) ([]byte, error) {
	status, body, err := fetch(client, url)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s answers %d: %s", url, status, body)
	}
	return body, err
}

func getJSON(url string, into any) error {
	body, err := get(url)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// deployed copies a file of the repository, with each old text, which must be there, replaced by the new one after it.
func deployed(t *testing.T, name, dir string, replacements ...string) string {
	t.Helper()
	content := string(must(os.ReadFile(filepath.Join(root, name)))(t))
	for pair := range slices.Chunk(replacements, 2) {
		if !strings.Contains(content, pair[0]) {
			t.Fatalf("%s lacks %q", name, pair[0])
		}
		content = strings.ReplaceAll(content, pair[0], pair[1])
	}
	if strings.Contains(content, "0.0.0.0") {
		t.Fatalf("%s would still listen on every interface", name)
	}
	return writeFile(t, filepath.Join(dir, filepath.Base(name)), content)
}
