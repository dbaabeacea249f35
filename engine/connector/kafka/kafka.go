// Package kafka reads and writes Apache Kafka topics, with the options, columns and offsets of Spark's connector.
//
// franz-go holds the connections, signs in and finds brokers. Records go between the wire and the engine's
// columns directly, since its consumer and producer make an object for each.
package kafka

import "github.com/sparkline/sparkline/engine/connector"

// system names Kafka in metrics and spans.
const system = "kafka"

// The headers that carry a trace's context.
const (
	traceParentHeader = "traceparent"
	traceStateHeader  = "tracestate"
)

// Format returns the format "kafka", a source and a sink.
func Format() connector.Format {
	return connector.Format{Name: system, Source: newSource, Sink: newSink}
}
