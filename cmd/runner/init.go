package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/sparkline/sparkline/internal/app/runner"
	"github.com/sparkline/sparkline/internal/app/starter"
)

func initCommand(settings *runner.Settings) *cobra.Command {
	var schemaOnly bool
	command := &cobra.Command{
		Use:               "init [FOLDER]",
		Short:             "Write a starter pipeline with sample data",
		Long:              "Write a starter pipeline, sample data and the JSON Schema that editors check a pipeline by. No file is replaced.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolder,
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case schemaOnly && len(args) > 0:
				return errors.New("--json-schema prints to standard output, and takes no folder")
			case schemaOnly:
				_, err := io.WriteString(settings.Stdout, starter.JSONSchema)
				return err
			}
			return starter.Write(append(args, ".")[0], settings.Stdout)
		},
	}
	command.Flags().BoolVar(&schemaOnly, "json-schema", false, "only print the JSON Schema of the pipeline file")
	return command
}
