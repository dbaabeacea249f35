package runner

import (
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// ServeMetrics is a Settings.Serve that offers /metrics alone.
func ServeMetrics(service Service) (io.Closer, error) {
	listener, err := net.Listen("tcp", service.Listen)
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(service.Registry, promhttp.HandlerOpts{EnableOpenMetrics: true}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	service.Logger.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return server, nil
}
