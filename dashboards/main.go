// Command dashboards writes the Grafana dashboards, the alert rules and the
// metric reference, all from the catalogue. Run it with go generate ./dashboards.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

//go:generate go run .

func main() {
	if err := write(); err != nil {
		fmt.Fprintln(os.Stderr, "dashboards:", err)
		os.Exit(1)
	}
}

func write() error {
	files, err := generate()
	if err != nil {
		return err
	}
	if _, err := os.Stat("grafana"); err != nil {
		return fmt.Errorf("run this as go generate ./dashboards: %w", err)
	}
	for path, content := range files {
		if err := os.WriteFile(filepath.FromSlash(path), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns each file's content, by its path from this folder.
func generate() (map[string][]byte, error) {
	rules, err := rulesYAML()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"alerts/rules.yml": rules, "../docs/metrics.md": reference()}
	for _, b := range boards() {
		if files["grafana/"+b.uid+".json"], err = b.json(); err != nil {
			return nil, fmt.Errorf("%s: %w", b.uid, err)
		}
	}
	return files, nil
}
