//go:build e2e

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sparkline/sparkline"

func within(dir string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = dir
	return cmd
}

// expectInstalled checks that a binary knows its version, and runs the demo and its page away from the checkout.
func expectInstalled(t *testing.T, binary, version string) {
	if said := output(t, command(t, nil, binary, "version")); !strings.Contains(said, version) {
		t.Errorf("the version is %q, want %s", said, version)
	}
	t.Chdir(t.TempDir())
	demo := start(t, []string{"TMPDIR=" + t.TempDir()}, binary, "demo", "--listen", "127.0.0.1:0")
	url := demo.await(t, `(http://127\.0\.0\.1:\d+)/`)
	demo.await(t, `batch`)
	eventually(t, func() error {
		_, err := get(url + "/api/v1/queries/" + demo.await(t, `query=(\w+)`) + "/batches/0")
		return err
	})
	if page := must(get(url + "/"))(t); !strings.Contains(string(page), "Sparkline") {
		t.Errorf("the page is %.200q", page)
	}
	if status := demo.stop(t); status != 0 {
		t.Errorf("exit status %d", status)
	}
}

func TestInstallFromAnArchive(t *testing.T) {
	dist := t.TempDir()
	output(t, within(root, command(t, nil, "go", "run", "./internal/release", "-out", dist, "v0.0.1", "linux/"+runtime.GOARCH)))
	output(t, within(dist, command(t, nil, "sha256sum", "--check", "--strict", "SHA256SUMS")))
	folder := "sparkline_v0.0.1_linux_" + runtime.GOARCH
	output(t, within(dist, command(t, nil, "tar", "xzf", folder+".tar.gz")))
	binary := filepath.Join(dist, folder, "runner")
	program := must(elf.Open(binary))(t)
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}
	expectInstalled(t, binary, "v0.0.1")
}

func TestInstallWithGo(t *testing.T) {
	// The working tree becomes a tagged repository, which git may reach only as a file.
	repository, bin := t.TempDir(), t.TempDir()
	git := []string{
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	output(t, command(t, git, "git", "init", "--quiet", "--bare", repository))
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message", "Release"}, {"tag", "v0.0.1"}} {
		identity := []string{"--git-dir", repository, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
		output(t, within(root, command(t, git, "git", append(identity, args...)...)))
	}
	// A module cache of its own keeps that tag out of the real one, which serves the dependencies.
	goEnv := strings.Split(output(t, command(t, nil, "go", "env", "GOMODCACHE", "GOPROXY")), "\n")
	env := append(git, "GOBIN="+bin, "GOMODCACHE="+t.TempDir(), "GOPROXY=file://"+goEnv[0]+"/cache/download,"+goEnv[1], "GONOPROXY="+module, "GOSUMDB=off")
	output(t, within(bin, command(t, env, "go", "install", "-modcacherw", "-trimpath", module+"/cmd/runner@latest")))
	expectInstalled(t, filepath.Join(bin, "runner"), "v0.0.1")
}
