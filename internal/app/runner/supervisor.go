package runner

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/internal/app/pipeline"
	"github.com/sparkline/sparkline/internal/app/server"
	"github.com/sparkline/sparkline/internal/core/startgate"
)

// supervisor starts the jobs and acts on their failures.
type supervisor struct {
	jobs   []Job
	logger *slog.Logger

	mu       sync.Mutex
	runs     []*engine.StreamingQuery // the latest of each job, or nil
	stopping bool
}

func newSupervisor(jobs []Job, logger *slog.Logger) *supervisor {
	return &supervisor{jobs: jobs, logger: logger, runs: make([]*engine.StreamingQuery, len(jobs))}
}

func (s *supervisor) queries() []*engine.StreamingQuery {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.runs), func(q *engine.StreamingQuery) bool { return q == nil })
}

func (s *supervisor) served() (queries []server.Query) {
	for _, query := range s.queries() {
		queries = append(queries, query)
	}
	return queries
}

func (s *supervisor) ready() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.stopping && !slices.ContainsFunc(s.runs, func(q *engine.StreamingQuery) bool { return q == nil || q.Exception() != nil })
}

func (s *supervisor) bounded() bool {
	return !slices.ContainsFunc(s.jobs, func(job Job) bool { return !job.Bounded })
}

// run returns when every job has ended for good, with the failures that no restart mended.
func (s *supervisor) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		s.stopping = true
		s.mu.Unlock()
		s.logger.Info("stopping after the batches in flight; a second signal exits at once")
	})()
	ctx, stopAll := context.WithCancel(ctx)
	defer stopAll()

	if err := s.startAll(ctx); err != nil {
		return err
	}
	errs := make([]error, len(s.jobs))
	var group sync.WaitGroup
	for i, query := range s.queries() {
		group.Go(func() {
			errs[i] = s.follow(ctx, i, query)
			if errs[i] != nil && s.jobs[i].OnFailure.Action != pipeline.Continue {
				stopAll()
			}
		})
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		return failure{err}
	}
	return nil
}

// startAll opens the jobs in order, and lets none run a batch until all are open. After an error none is.
func (s *supervisor) startAll(ctx context.Context) error {
	gated, open := startgate.With(ctx)
	defer open()
	for i := 0; i < len(s.jobs) && ctx.Err() == nil; i++ {
		if _, err := s.start(gated, i); err != nil {
			for _, query := range s.queries() {
				err = errors.Join(err, query.Stop(context.WithoutCancel(ctx)))
			}
			return err
		}
	}
	return nil
}

func (s *supervisor) start(ctx context.Context, job int) (*engine.StreamingQuery, error) {
	// The end of ctx must not interrupt the batch in flight.
	query, err := s.jobs[job].Writer.Start(context.WithoutCancel(ctx))
	if err != nil {
		return nil, s.jobs[job].locate(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[job] = query
	return query, nil
}

// follow waits for a job's run, and for those that its policy starts after it.
func (s *supervisor) follow(ctx context.Context, job int, query *engine.StreamingQuery) error {
	policy := s.jobs[job].OnFailure
	backoff, restarts := policy.InitialBackoff, 0
	for {
		err := s.jobs[job].locate(await(ctx, query))
		if err == nil || policy.Action != pipeline.Restart || ctx.Err() != nil {
			return err
		}
		last := query.Snapshot()
		if last.LastBatch != nil {
			backoff, restarts = policy.InitialBackoff, 0
		}
		logger := s.logger.With("query", last.Query.Label())
		for err != nil {
			if restarts++; restarts > policy.MaxRestarts && policy.MaxRestarts > 0 {
				logger.Error("giving up: no restart got a batch through", "maxRestarts", policy.MaxRestarts)
				return err
			}
			logger.Warn("restarting the query", "in", backoff, "attempt", restarts)
			select {
			case <-time.After(backoff):
			case <-ctx.Done():
				return nil
			}
			backoff = min(2*backoff, policy.MaxBackoff)
			if query, err = s.start(ctx, job); err != nil {
				logger.Error("the query did not restart", "error", err)
			}
		}
	}
}

// await returns a run's failure once it has ended. The end of ctx ends it after the batch in flight.
func await(ctx context.Context, query *engine.StreamingQuery) error {
	if err := query.AwaitTermination(ctx); ctx.Err() == nil {
		return err
	}
	patient := context.WithoutCancel(ctx)
	if err := query.StopAfterBatch(patient); err != nil {
		// spark.sql.streaming.stopTimeout has passed.
		return errors.Join(err, query.Stop(patient))
	}
	return query.Exception()
}
