package reporter

import "context"

// MaxParents is how many of a batch's incoming trace contexts become links.
const MaxParents = 64

// Messages is what a batch received from, or sent to, one destination of a messaging system.
type Messages struct {
	// System is OpenTelemetry's name for it, such as kafka.
	System      string
	Destination string
	// Sent tells writing from reading.
	Sent  bool
	Count int64
	Interval
	// Parents holds traceparent headers of the messages received. Those past [MaxParents] in a batch are dropped.
	Parents []string
}

// MessageTrace is a Trace that follows messages across a broker. Any goroutine may call its methods
// with the context of a phase's body, until that phase ends.
type MessageTrace interface {
	Trace
	// Headers returns the W3C headers that a message written in ctx carries.
	Headers(ctx context.Context) (traceParent, traceState string)
	// AddMessages records messages as part of the phase.
	AddMessages(ctx context.Context, messages Messages)
}

type messageTraceKey struct{}

// withMessageTrace keeps the first trace, as TraceID does.
func withMessageTrace(ctx context.Context, trace MessageTrace) context.Context {
	if ctx.Value(messageTraceKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, messageTraceKey{}, trace)
}

// TraceHeaders returns the W3C headers for the messages that a batch writes, given the context
// of a phase's body. They are empty if the batch has no trace.
func TraceHeaders(ctx context.Context) (traceParent, traceState string) {
	if trace, ok := ctx.Value(messageTraceKey{}).(MessageTrace); ok {
		return trace.Headers(ctx)
	}
	return "", ""
}

// TraceMessages adds messages to the batch's trace, if it has one. Calls for one destination are merged into one span.
func TraceMessages(ctx context.Context, messages Messages) {
	if trace, ok := ctx.Value(messageTraceKey{}).(MessageTrace); ok {
		trace.AddMessages(ctx, messages)
	}
}
