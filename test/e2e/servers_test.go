//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// installed returns the path of something that .ci/servers installs.
func installed(t *testing.T, name string) string {
	t.Helper()
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(must(os.UserHomeDir())(t), ".cache")
	}
	path := filepath.Join(cache, "sparkline", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v. `.ci/servers` installs it", err)
	}
	return path
}

// smallJVM makes a Java program start quickly and take little memory.
var smallJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// javaHome prefers the Java that .ci/servers installs where the machine's own will not do.
func javaHome(t *testing.T) string {
	t.Helper()
	own := filepath.Join(installed(t, "."), "java/lib/jvm")
	if _, err := os.Stat(own); err == nil {
		return own
	}
	return filepath.Dir(filepath.Dir(must(filepath.EvalSymlinks(tool(t, "java")))(t)))
}

func sparkPython(t *testing.T) string { return installed(t, "spark/bin/python") }
func sparkSubmit(t *testing.T) string { return installed(t, "spark/bin/spark-submit") }

// sparkJars lists, for --jars or spark.jars, the Kafka and Avro connectors and PostgreSQL's driver.
func sparkJars(t *testing.T) string {
	return strings.Join(must(filepath.Glob(filepath.Join(installed(t, "spark-jars"), "*.jar")))(t), ",")
}

// sparkEnv is the environment for sparkPython and sparkSubmit. It keeps Spark on loopback.
func sparkEnv(t *testing.T) []string {
	return []string{
		"JAVA_HOME=" + javaHome(t),
		"JAVA_TOOL_OPTIONS=" + strings.Join(smallJVM, " "),
		"SPARK_HOME=" + installed(t, "spark/lib/python3.11/site-packages/pyspark"),
		"SPARK_LOCAL_IP=127.0.0.1",
		"PYSPARK_PYTHON=" + sparkPython(t),
		"PYSPARK_DRIVER_PYTHON=" + sparkPython(t),
	}
}

// daemon is a server that can be killed and started again, on the same ports and data. The test's end kills it.
type daemon struct {
	*process
	launch func(*testing.T) *process
	ready  func() error
	// fatal is the signal that ends it at once.
	fatal os.Signal
	// owner is the test that first started it, so that a subtest's restart outlives that subtest.
	owner *testing.T
}

// start returns once the server answers.
func (d *daemon) start(t *testing.T) {
	t.Helper()
	d.owner = cmp.Or(d.owner, t)
	p := d.launch(d.owner)
	d.process = p
	d.owner.Cleanup(func() {
		_ = p.cmd.Process.Signal(d.fatal)
		p.exitStatus(d.owner)
	})
	eventually(t, func() error {
		select {
		case <-d.done:
			t.Fatalf("%s exited while it started", d.cmd.Path)
		default:
		}
		return d.ready()
	})
}

// kill ends the server as a crash does.
func (d *daemon) kill(t *testing.T) {
	t.Helper()
	if err := d.cmd.Process.Signal(d.fatal); err != nil {
		t.Fatal(err)
	}
	d.exitStatus(t)
}

func (d *daemon) restart(t *testing.T) {
	t.Helper()
	d.kill(t)
	d.start(t)
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// startCommand is start for a command that needs more than a name and arguments.
func startCommand(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.done
		if log := p.log(); t.Failed() {
			t.Logf("the end of %s's log:\n%s", filepath.Base(cmd.Path), log[max(0, len(log)-3000):])
		}
	})
	return p
}
