package execution

import (
	"context"
	"time"
)

// drainGrace is how long a query that drains still waits for a source to say what it has.
const drainGrace = 2 * time.Second

// beforeBatch runs calls to sources that come before a batch is fixed. If they hold up a query
// that drains it is interrupted: no batch is in flight, and a service that is down would take its whole retry budget.
func (e *Execution) beforeBatch(calls func() error) error {
	answered := make(chan struct{})
	defer close(answered)
	defer context.AfterFunc(e.proceed, func() {
		select {
		case <-answered:
		case <-time.After(drainGrace):
			e.interrupt()
		}
	})()
	return calls()
}
