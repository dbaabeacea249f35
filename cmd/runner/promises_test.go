package main

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sparkline/sparkline/internal/app/runner"
	"github.com/sparkline/sparkline/test/promises"
)

func TestPromisedFlags(t *testing.T) {
	var lines []string
	eachCommand(rootCommand(&runner.Settings{}), func(command *cobra.Command) {
		lines = append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			line := command.CommandPath() + " --" + flag.Name
			if c, ok := flag.Value.(*choice); ok {
				for _, word := range c.words {
					lines = append(lines, line+" "+word)
				}
			} else {
				lines = append(lines, line+" "+flag.Value.Type())
			}
		})
	})
	promises.Check(t, "../../test/promises/v1/flags.txt", lines)
}

// A new route is added to the list by hand.
func TestPromisedRoutes(t *testing.T) {
	path := project(t, sources+"queries: [{name: QUERY, sql: SELECT * FROM events, sink: {format: noop}}]")
	run := invoke(t, "run", path, "--listen", "127.0.0.1:0", "--pprof")
	defer run.expect(t, 0)
	defer run.stop()
	run.stderr.await(t, "batch=1")
	base := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.stderr.String())
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	for _, route := range promises.Read(t, "../../test/promises/v1/routes.txt") {
		response, err := client.Get(base + strings.ReplaceAll(route, "/ID", "/0"))
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("the promised route %s answers %s", route, response.Status)
		}
	}
}
