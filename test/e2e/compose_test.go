//go:build e2e

package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"
)

func TestComposeChoosesTheDemoOrAPipeline(t *testing.T) {
	for pipeline, want := range map[string][]string{
		"":         {"demo", "--listen", "0.0.0.0:9464"},
		"job.yaml": {"run", "/pipeline/job.yaml", "--listen", "0.0.0.0:9464"},
	} {
		// Checking the file needs no daemon, so it is given none.
		env := []string{"PIPELINE=" + pipeline, "DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "none")}
		out := output(t, command(t, env, "docker-compose", "-f", root+"/deploy/docker-compose.yml", "--profile", "kafka-postgres", "config", "--format", "json"))
		var config struct {
			Services map[string]struct{ Command []string }
		}
		if err := json.Unmarshal([]byte(out), &config); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		if got := config.Services["runner"].Command; !slices.Equal(got, want) {
			t.Errorf("with PIPELINE=%q the command is %v", pipeline, got)
		}
	}
}
