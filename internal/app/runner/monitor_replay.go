package runner

import (
	"context"

	"github.com/google/uuid"
)

// FlushTraces waits until the spans so far are exported, and returns an error if any since the last call were lost.
func (m *Monitor) FlushTraces(ctx context.Context) error { return m.telemetry.export.FlushTraces(ctx) }

// Forget frees the batches and findings of a query that has ended and is no longer shown.
func (m *Monitor) Forget(id uuid.UUID) {
	m.history.Forget(id)
	m.Doctor().Forget(id)
}
