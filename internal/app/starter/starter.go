// Package starter writes a first pipeline, with sample data and the JSON Schema that editors check it by.
package starter

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed files
var embedded embed.FS

// JSONSchema describes the pipeline file.
//
//go:embed files/pipeline.schema.json
var JSONSchema string

// Write adds the files to dir, which it makes if need be, and says on out what to do next. If any is there already it writes none.
func Write(dir string, out io.Writer) error {
	files, err := fs.Sub(embedded, "files")
	if err != nil {
		return err
	}
	var paths []string
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		path := filepath.Join(dir, filepath.FromSlash(name))
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists already, so nothing was written. Name a new folder: runner init FOLDER", path)
		}
		paths = append(paths, path)
		return nil
	})
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return fmt.Errorf("the starter pipeline cannot be written: %w. Name a folder that you can write to", err)
	}
	for _, path := range paths {
		fmt.Fprintln(out, "wrote", path)
	}
	_, err = fmt.Fprintf(out, "\nNext: runner run %s\n", filepath.Join(dir, "pipeline.yaml"))
	return err
}
