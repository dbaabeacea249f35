package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAnInferredSchemaCanBePasted(t *testing.T) {
	orders := filepath.Join(t.TempDir(), "orders.csv")
	write(t, orders, "id;paid at\n1;2024-01-01 10:00:00\n")
	for path, want := range map[string]string{
		orders:                      `# options: {header: true, sep: ";"}`,
		"../../examples/revenue/in": "# format: json",
		"../../internal/core/format/parquetfmt/testdata/spark.parquet": "# format: parquet",
	} {
		ddl := strings.TrimSpace(invoke(t, "schema", path).expect(t, 0, want).stdout.String())
		pipeline := project(t, "sources:\n  s:\n    format: parquet\n    options: {path: in}\n    schema: "+ddl+
			"\nqueries:\n  - {sql: SELECT * FROM s, sink: {format: noop}}\n")
		invoke(t, "validate", pipeline).expect(t, 0)
	}
	if got := invoke(t, "schema", orders, "--option", "header=false").expect(t, 0).stdout.String(); got != "_c0 STRING, _c1 STRING\n" {
		t.Errorf("without a header the schema is %q", got)
	}
	invoke(t, "schema", orders+".absent").expect(t, 2, "PATH_NOT_FOUND")
}
