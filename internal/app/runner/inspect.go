package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/app/pipeline"
)

// inspect validates a pipeline file, and starts and writes nothing.
func inspect(settings Settings, path string) (*builder, []Job, error) {
	file, err := pipeline.Load(path, settings.Env)
	if err != nil {
		return nil, nil, err
	}
	b := &builder{file: file}
	jobs, err := prepare(settings, b.workload(), newLogger(settings.Stderr, settings, file.Redact))
	return b, jobs, err
}

func (b *builder) label(query int) string {
	return cmp.Or(b.file.Queries[query].Name.Value, fmt.Sprintf("the query at line %d", b.file.Queries[query].Line))
}

// Validate checks a pipeline file, its queries and their checkpoints, and prints each query's columns.
func Validate(settings Settings, path string, asJSON bool) error {
	b, _, err := inspect(settings, path)
	if err != nil {
		return err
	}
	for i, result := range b.results {
		schema, err := result.Schema()
		if err == nil && asJSON {
			err = printColumnsJSON(settings.Stdout, b.file.Queries[i].Name.Value, schema)
		} else if err == nil {
			err = printColumns(settings.Stdout, b.label(i), schema)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func printColumns(out io.Writer, label string, schema data.Schema) error {
	columns := make([]string, len(schema))
	for i, field := range schema {
		columns[i] = field.Name + " " + field.Type.String()
	}
	_, err := fmt.Fprintf(out, "%s is valid: %s\n", label, strings.Join(columns, ", "))
	return err
}

func printColumnsJSON(out io.Writer, name string, schema data.Schema) error {
	type column struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	var line struct {
		Query   *string  `json:"query"`
		Columns []column `json:"columns"`
	}
	if name != "" {
		line.Query = &name
	}
	line.Columns = make([]column, len(schema))
	for i, field := range schema {
		line.Columns[i] = column{field.Name, field.Type.String()}
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

// Explain validates a pipeline file and prints each query's plan.
func Explain(settings Settings, path string) error {
	b, jobs, err := inspect(settings, path)
	if err != nil {
		return err
	}
	sections := make([]string, len(jobs))
	for i, job := range jobs {
		plan, err := job.Writer.Explain()
		if err != nil {
			return job.locate(err)
		}
		sections[i] = fmt.Sprintf("== %s ==\n%s\n", b.label(i), strings.TrimRight(plan, "\n"))
	}
	_, err = io.WriteString(settings.Stdout, strings.Join(sections, "\n"))
	return err
}
