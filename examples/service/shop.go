package main

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
)

// shop keeps its orders and totals in memory, so they end with the process.
type shop struct {
	orders *memory.Stream
	totals *memory.Sink
	query  *engine.StreamingQuery
	taken  prometheus.Counter
	tracer trace.Tracer
}

func openShop(ctx context.Context, session *engine.Session, registry prometheus.Registerer, tracer trace.Tracer) (*shop, error) {
	orders, totals := memory.NewStream("country STRING, cents BIGINT"), memory.NewSink()
	query, err := session.ReadStream().From(orders).
		GroupBy("country").Agg("sum(cents) AS cents").OrderBy("country").
		WriteStream().QueryName("totals").OutputMode(engine.Complete).
		To(totals).Start(ctx)
	if err != nil {
		return nil, err
	}
	taken := promauto.With(registry).NewCounter(prometheus.CounterOpts{Name: "shop_orders_total", Help: "Orders that were accepted."})
	return &shop{orders: orders, totals: totals, query: query, taken: taken, tracer: tracer}, nil
}

func (s *shop) takeOrder(w http.ResponseWriter, r *http.Request) {
	_, span := s.tracer.Start(r.Context(), "POST /orders")
	defer span.End()

	var order struct {
		Country string
		Cents   int32
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&order); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := s.orders.AddData(data.Row{order.Country, int64(order.Cents)}); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	s.taken.Inc()
	w.WriteHeader(http.StatusAccepted)
}

// showTotals waits for the orders that were accepted before the request.
func (s *shop) showTotals(w http.ResponseWriter, r *http.Request) {
	if err := s.query.ProcessAllAvailable(r.Context()); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.totals.Rows()) // fails only if the client has gone
}
