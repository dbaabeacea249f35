package main

import (
	"io"
	"slices"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/console"
	"github.com/sparkline/sparkline/engine/connector/file"
	"github.com/sparkline/sparkline/engine/connector/kafka"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/noop"
	"github.com/sparkline/sparkline/engine/connector/parquet"
	"github.com/sparkline/sparkline/engine/connector/postgres"
	"github.com/sparkline/sparkline/engine/connector/rate"
	"github.com/sparkline/sparkline/engine/connector/socket"
)

// formats returns the connectors that a pipeline file can name.
func formats(stdout io.Writer) []connector.Format {
	sinks := []connector.Format{console.FormatTo(stdout), new(memory.Tables).Format(), noop.Format()}
	return slices.Concat(file.Formats(), []connector.Format{parquet.Format(), kafka.Format(), socket.Format()}, rate.Formats(), postgres.Formats(), sinks)
}
