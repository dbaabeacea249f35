package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkline/sparkline/internal/app/preview"
	"github.com/sparkline/sparkline/internal/app/runner"
)

func previewCommand(settings *runner.Settings) *cobra.Command {
	var options preview.Options
	var only string
	command := &cobra.Command{
		Use:   "preview PIPELINE",
		Short: "Run each query over a little of its input, and print the rows",
		Long: `Run each query over the first rows of its sources, as one batch, and print the result.
In append mode it also shows the windows that would still be open.

It touches no sink, dead letter or checkpoint, and cleans no source.`,
		Args: onePipeline,
		RunE: func(command *cobra.Command, args []string) error {
			if options.InputRows < 1 || options.Rows < 1 || options.Wait < 0 {
				return errors.New("--input-rows and --rows must be at least 1, and --wait cannot be negative")
			}
			return runner.Preview(command.Context(), *settings, args[0], only, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&only, "query", "", "preview only the query of this `name`")
	flags.Int64Var(&options.InputRows, "input-rows", 1000, "read at most this many rows of each source")
	flags.Int64Var(&options.Rows, "rows", 20, "show at most this many rows in each table")
	flags.DurationVar(&options.Wait, "wait", 3*time.Second, "how long a source that is not a folder gets to give its rows")
	flags.BoolVar(&options.JSON, "json", false, "print each row as a line of JSON")
	return command
}
