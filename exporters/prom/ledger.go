package prom

import (
	"github.com/sparkline/sparkline/internal/catalog"
	"github.com/sparkline/sparkline/reporter"
)

// recordLedger counts where a batch's rows went, and what the guards on its watermarks did.
func (s *querySeries) recordLedger(t *reporter.Trigger) {
	for _, op := range t.Operators {
		for entry, rows := range op.Ledger.Value.Entries() {
			if rows > 0 {
				s.counter(catalog.LedgerRows, reporter.OperatorLabel(op.Ordinal, op.Name), entry).Add(float64(rows))
			}
		}
	}
	if letters := t.DeadLetters; letters.Known {
		s.count(catalog.DeadLetters, "malformed", reporter.Known(letters.Value.Malformed))
		s.count(catalog.DeadLetters, "late", reporter.Known(letters.Value.Late))
		s.count(catalog.DeadLetters, "failed", reporter.Known(letters.Value.Failed))
	}
	for _, input := range t.EventTimes {
		s.count(catalog.FutureRows, input.Input, input.FutureRows)
		if !t.Reconstructed { // Spark has no such guard.
			s.gauge(catalog.InputIdle, input.Input).Set(oneIf(input.Idle))
		}
	}
}
