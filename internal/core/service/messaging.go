package service

import (
	"context"

	"github.com/sparkline/sparkline/reporter"
)

// Messages is as reporter.Messages, for connectors.
type Messages = reporter.Messages

// MaxParents is how many of a batch's incoming trace contexts become links.
const MaxParents = reporter.MaxParents

// TraceHeaders is reporter.TraceHeaders, for connectors.
func TraceHeaders(ctx context.Context) (traceParent, traceState string) {
	return reporter.TraceHeaders(ctx)
}

// TraceMessages is reporter.TraceMessages, for connectors.
func TraceMessages(ctx context.Context, messages Messages) { reporter.TraceMessages(ctx, messages) }
