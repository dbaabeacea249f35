// Command runner runs the streaming queries of a pipeline file.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/sparkline/sparkline/internal/app/runner"
)

func main() {
	if os.Getenv("GOGC") == "" {
		runner.PaceCollector()
	}
	os.Exit(execute(untilSignal(), os.Args[1:], runner.Settings{Stdout: os.Stdout, Stderr: os.Stderr, Env: os.LookupEnv, SetDefaultLogger: slog.SetDefault}))
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The second ends the
// process, with the status that a shell gives to one killed by that signal.
func untilSignal() context.Context {
	const killedBySignal = 128
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		number, _ := (<-signals).(syscall.Signal)
		os.Exit(killedBySignal + int(number))
	}()
	return ctx
}
