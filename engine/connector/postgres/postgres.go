// Package postgres writes a stream to a PostgreSQL table exactly once, and reads tables and queries as static rows.
package postgres

import "github.com/sparkline/sparkline/engine/connector"

// Formats returns the format "postgres", a sink and a table, and "jdbc", which is Spark's name for that table.
// Making a table without a schema asks the server for its columns.
func Formats() []connector.Format {
	return []connector.Format{
		{Name: "postgres", Sink: newSink, Table: newTable},
		{Name: "jdbc", Table: newTable},
	}
}
