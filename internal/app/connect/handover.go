package connect

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/sparkline/sparkline/internal/app/pipeline"
	"github.com/sparkline/sparkline/internal/core/checkpoint"
)

// localCheckpoint returns a query's checkpoint if this machine may see it too, or else "". A bucket is left to
// the server, which has the credentials.
func localCheckpoint(file *pipeline.File, query pipeline.Query) string {
	if location := file.Checkpoint(query); filepath.IsAbs(location) || strings.HasPrefix(location, "file:") {
		return location
	}
	return ""
}

// checkHandOver refuses a checkpoint that the embedded engine has left and that Spark cannot go on from.
func checkHandOver(ctx context.Context, s session, file *pipeline.File, query pipeline.Query) error {
	if location := localCheckpoint(file, query); location != "" {
		if err := checkpoint.CheckForSpark(location); err != nil {
			return err
		}
	}
	location := file.Checkpoint(query)
	if location == "" {
		return nil
	}
	// To analyse a read is to ask whether its path exists.
	manifest := dataSource{Format: "text", Options: map[string]string{"path": strings.TrimSuffix(location, "/") + "/state/" + checkpoint.StateManifest}}
	if _, err := s.columns(ctx, &relation{Read: &read{DataSource: manifest}}); isLink(err) {
		return err
	} else if err != nil {
		return nil
	}
	return errors.New("the embedded engine wrote the state in the checkpoint " + location + ", and Spark cannot read it. " +
		"Run the query with `--engine embedded`, or give it a new checkpoint location")
}

// checkUnlocked refuses a checkpoint that the embedded engine is running, since Spark knows nothing of its lock.
func checkUnlocked(file *pipeline.File, query pipeline.Query) error {
	if location := localCheckpoint(file, query); location != "" {
		return checkpoint.CheckUnlocked(location)
	}
	return nil
}
