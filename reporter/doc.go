// Package reporter times a streaming query's triggers and describes them, as
// Spark's progress reports and as events for observers.
//
// It is the one place where producers and consumers of telemetry meet. An
// execution drives a [ProgressReporter]:
//
//	r := reporter.New(config)
//	r.Start()
//	for running {
//		r.StartTrigger(batchID)
//		err := r.ReportTimeTaken(ctx, reporter.TriggerExecution, func(ctx context.Context) error {
//			// r.ReportTimeTaken(ctx, reporter.GetOffset, ...), then the other phases
//		})
//		report := r.FinishTrigger(ctx, reporter.Batch{Outcome: outcome, Err: err /* ... */})
//		// report.Notice says what listeners get
//	}
//	r.Terminate(cause)
//
// Exporters implement [Observer]. A figure that the producer does not know is
// absent, never zero: an unset [Optional], a zero time or a nil slice.
package reporter
