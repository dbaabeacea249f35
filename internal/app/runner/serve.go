package runner

import (
	"errors"
	"log/slog"

	"github.com/sparkline/sparkline/internal/app/server"
)

// serve starts the HTTP server over the supervisor's queries, unless it is off.
func serve(settings Settings, logger *slog.Logger, telemetry *telemetry, history *server.History, jobs *supervisor) (stop func(), err error) {
	if settings.Listen == ListenOff {
		if settings.Server != (server.Options{}) {
			return nil, errors.New("--pprof and --web.config.file need the HTTP server, and --listen is off. Give --listen an address, or leave them out")
		}
		return func() {}, nil
	}
	running, err := server.Start(server.Config{
		Options: settings.Server, Listen: settings.Listen, Version: settings.Version,
		Logger: logger, Gatherer: telemetry.registry, Doctor: &telemetry.doctor, History: history, Ready: jobs.ready,
		Queries: func() (queries []server.Query) {
			for _, query := range jobs.queries() {
				queries = append(queries, query)
			}
			return queries
		},
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = running.Close() }, nil
}
