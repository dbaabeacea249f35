// Command service is a web service that embeds the engine. It takes orders over HTTP and answers with the totals by country.
// The engine's metrics and spans go to the service's own registry and tracer provider.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/exporters/otel"
	"github.com/sparkline/sparkline/exporters/prom"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the HTTP `address`")
	flag.Parse()
	if err := run(*address); err != nil {
		log.Fatal(err)
	}
}

func run(address string) (err error) {
	// A signal does not end this context, since that would interrupt the batch in flight.
	ctx := context.Background()

	spans, err := stdouttrace.New()
	if err != nil {
		return err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(spans))
	defer func() { err = errors.Join(err, provider.Shutdown(ctx)) }()
	registry := prometheus.NewRegistry()

	metrics, err := prom.NewObserver(registry, prom.Options{})
	if err != nil {
		return err
	}
	session := engine.NewSession(engine.WithObservers(metrics, otel.NewObserver(provider)))
	defer session.Close(ctx)

	shop, err := openShop(ctx, session, registry, provider.Tracer("shop"))
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /orders", shop.takeOrder)
	routes.HandleFunc("GET /totals", shop.showTotals)
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{EnableOpenMetrics: true}))

	signalled, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("serving on http://%s/", listener.Addr())
	server := &http.Server{Handler: routes}
	failed := make(chan error, 2)
	go func() { failed <- server.Serve(listener) }()
	go func() { failed <- shop.query.AwaitTermination(ctx) }()

	select {
	case err := <-failed:
		return err
	case <-signalled.Done():
		return errors.Join(server.Shutdown(ctx), shop.query.StopAfterBatch(ctx))
	}
}
