package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/sparkline/sparkline/internal/app/runner"
)

func TestTheStarterPipelineRuns(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "orders")
	invoke(t, "init", dir).expect(t, 0)
	run := invoke(t, "run", filepath.Join(dir, "pipeline.yaml"), "--trigger", "available-now").expect(t, 0)
	if !strings.Contains(run.stdout.String(), "19.75") || strings.Contains(run.stderr.String(), "WARN") {
		t.Errorf("got:\n%s\n%s", &run.stdout, &run.stderr)
	}
	written, err := os.ReadFile(filepath.Join(dir, "pipeline.schema.json"))
	if printed := invoke(t, "init", "--json-schema").expect(t, 0); err != nil || printed.stdout.String() != string(written) {
		t.Errorf("the printed schema is not the written one: %v", err)
	}
}

func TestInitReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "pipeline.yaml"), "mine")
	invoke(t, "init", dir).expect(t, 2, "pipeline.yaml exists already")
	if content, _ := os.ReadFile(filepath.Join(dir, "pipeline.yaml")); string(content) != "mine" || countFiles(dir) != 2 {
		t.Errorf("the folder has %d entries, and the file holds %q", countFiles(dir), content)
	}
}

func TestCompletion(t *testing.T) {
	for line, offered := range map[string]string{
		"__complete val": "validate", "__complete run --trigger ": "available-now", "__complete run ": "yaml",
		"__complete why --log-level ": "debug", "completion zsh": "#compdef runner",
	} {
		if got := invoke(t, strings.Split(line, " ")...).expect(t, 0).stdout.String(); !strings.Contains(got, offered) {
			t.Errorf("%q gives %.200q", line, got)
		}
	}
}

func eachCommand(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		eachCommand(child, visit)
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(rootCommand(&runner.Settings{}), func(command *cobra.Command) {
		if command.Runnable() && !command.HasSubCommands() && command.Name() != "version" && command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			line, _, _ = strings.Cut(line, " > ")
			line, _, _ = strings.Cut(line, " #")
			found, rest, err := rootCommand(&runner.Settings{}).Find(strings.Fields(line)[1:])
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	})
}
