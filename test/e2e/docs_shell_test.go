//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sparkline/sparkline/test/internal/markdown"
)

// runnerShim is `runner` for the manual's commands. It keeps them off the default port.
const runnerShim = `#!/bin/sh
case $1 in
  run|demo|watch) exec "$RUNNER" "$@" --listen "$LISTEN" ;;
  why) exec "$RUNNER" "$@" --url "http://$PAGE" ;;
  *) exec "$RUNNER" "$@" ;;
esac
`

var (
	// serverAddress matches the hosts and ports that the manual names. None is used as it stands.
	serverAddress = regexp.MustCompile(`\b(localhost|127\.0\.0\.1|db|[a-z.]+\.example\.com):\d+`)
	runnerCall    = regexp.MustCompile(`(?m)(?:^(?:\$ )?(?:\w+=\S+ )*|[(;&] ?)(?:runner|go run \./cmd/runner) ([^|>)#&\n]+)`)
	flagName      = regexp.MustCompile(`--[a-z][a-z.-]*`)
	commandWords  = regexp.MustCompile(`^[a-z]+( [a-z]+\b)?`)
)

// startStandIn returns the address of a server that accepts every HTTP request.
func startStandIn(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// terminal runs one page's blocks in turn, in a folder that has a copy of examples/.
type terminal struct {
	dir, bin, standIn string
	// page is the address of the runner that serves.
	page       string
	stopServer func()
}

func newTerminal(t *testing.T) *terminal {
	term := &terminal{dir: t.TempDir(), bin: t.TempDir(), standIn: startStandIn(t), stopServer: func() {}}
	term.page = term.standIn
	copyExamples(t, term.dir)
	if err := os.Chmod(writeFile(t, filepath.Join(term.bin, "runner"), runnerShim), 0o700); err != nil {
		t.Fatal(err)
	}
	return term
}

func (term *terminal) command(t *testing.T, script, listen string) *exec.Cmd {
	script = serverAddress.ReplaceAllStringFunc(strings.ReplaceAll(script, "go run ./cmd/runner", "runner"), func(address string) string {
		if portOf(address) == "9464" {
			return term.page
		}
		return term.standIn
	})
	env := []string{"PATH=" + term.bin + ":" + os.Getenv("PATH"), "TMPDIR=" + term.bin, "RUNNER=" + runnerBinary, "LISTEN=" + listen, "PAGE=" + term.page}
	return within(term.dir, command(t, env, "bash", "-euo", "pipefail", "-c", script))
}

// serve leaves a block running, in place of the last such, and returns once it has run a batch.
func (term *terminal) serve(t *testing.T, script string) {
	term.stopServer()
	cmd := term.command(t, script, "127.0.0.1:0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	server := startCommand(t, cmd)
	term.stopServer = func() {
		select {
		case <-server.done:
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-server.done
		}
	}
	t.Cleanup(term.stopServer)
	term.page = server.await(t, `http://(127\.0\.0\.1:\d+)/`)
	server.await(t, "batch done")
}

// run runs a block to its end. Of a console block, each line that is no command must be in the output.
func (term *terminal) run(t *testing.T, block markdown.Block) {
	script, shown := block.Text, []string(nil)
	if block.Language == "console" {
		script = ""
		for line := range strings.Lines(block.Text) {
			if typed, ok := strings.CutPrefix(line, "$ "); ok {
				script += typed
			} else {
				shown = append(shown, line)
			}
		}
	}
	printed := output(t, term.command(t, script, "127.0.0.1:0"))
	for _, line := range shown {
		if !slices.Contains(slices.Collect(strings.Lines(printed)), line) {
			t.Errorf("%s shows %q, which is not in\n%s", block.Place, line, printed)
		}
	}
}

func isShell(block markdown.Block) bool { return block.Language == "sh" || block.Language == "console" }

func TestManualCommandsRun(t *testing.T) {
	ran := 0
	for _, page := range must(markdown.ReadAll(root))(t) {
		blocks := slices.DeleteFunc(page.Blocks, func(block markdown.Block) bool { return !isShell(block) || block.Mark == "skip" })
		if len(blocks) == 0 {
			continue
		}
		ran += len(blocks)
		t.Run(page.Path, func(t *testing.T) {
			term := newTerminal(t)
			for _, block := range blocks {
				t.Log(block.Place)
				switch block.Mark {
				case "serves":
					term.serve(t, block.Text)
				case "after":
					output(t, term.command(t, block.Argument, "off"))
					term.run(t, block)
				default:
					term.run(t, block)
				}
			}
		})
	}
	if ran == 0 {
		t.Error("the manual has no commands")
	}
}

// TestManualCommandsParse covers the runner's commands that are not run: those of skipped blocks, and those within sentences.
func TestManualCommandsParse(t *testing.T) {
	dir, helps := t.TempDir(), map[string]string{}
	// With --help the runner parses its command line and does nothing.
	help := func(arguments string) string {
		if _, ok := helps[arguments]; !ok {
			script := fmt.Sprintf(`"$RUNNER" %s --help`, arguments)
			helps[arguments] = output(t, within(dir, command(t, []string{"RUNNER=" + runnerBinary}, "bash", "-c", script)))
		}
		return helps[arguments]
	}
	for _, page := range must(markdown.ReadAll(root))(t) {
		for _, block := range page.Blocks {
			if isShell(block) && block.Mark == "skip" {
				for _, call := range runnerCall.FindAllStringSubmatch(block.Text, -1) {
					help(call[1])
				}
			}
		}
		for _, span := range page.Spans {
			arguments, ok := strings.CutPrefix(span, "runner ")
			if !ok {
				continue
			}
			words := commandWords.FindString(arguments)
			usage := help(words)
			if strings.Contains(words, " ") && strings.Contains(usage, "Available Commands:") {
				t.Errorf("%s: `runner %s` is no command", page.Path, words)
			}
			for _, flag := range flagName.FindAllString(arguments, -1) {
				if !strings.Contains(usage, " "+flag+" ") {
					t.Errorf("%s: `runner %s` has no flag %s", page.Path, words, flag)
				}
			}
		}
	}
	if len(helps) == 0 {
		t.Error("the manual has no commands")
	}
}
