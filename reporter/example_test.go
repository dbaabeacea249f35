package reporter_test

import (
	"context"
	"fmt"

	"github.com/sparkline/sparkline/reporter"
)

type batchPrinter struct{ reporter.NopObserver }

func (batchPrinter) TriggerFinished(q *reporter.Query, t reporter.Trigger) {
	if t.Outcome.Executed() {
		fmt.Println(q.Label(), "batch", t.BatchID, "ran", t.Phases[0].Phase)
	}
}

// A program's own loop gets the reports and exporters that the engine has.
func ExampleProgressReporter() {
	ctx := context.Background()
	r := reporter.New(reporter.Config{Query: reporter.Query{Name: "import"}, Observers: []reporter.Observer{batchPrinter{}}})
	r.Start()
	r.StartTrigger(0)
	err := r.ReportTimeTaken(ctx, reporter.AddBatch, func(context.Context) error { return nil })
	r.FinishTrigger(ctx, reporter.Batch{Outcome: reporter.OutcomeData, Err: err, Sources: []reporter.Source{{Name: "orders", Rows: 3}}})
	r.Terminate(err)
	fmt.Println(r.LastProgress().NumInputRows, "rows")
	// Output:
	// import batch 0 ran addBatch
	// 3 rows
}
