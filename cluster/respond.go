package cluster

import (
	"context"
	"fmt"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
)

// responder answers operations from this node's own replicas, whichever node asked. It never forwards one.
type responder struct {
	*local
	prober  *prober
	exports *exports
	// scanTurns holds a value for each long step of a scan that is running.
	scanTurns chan struct{}
}

// command is a pointer to one of the partition's commands.
type command[Q any] interface {
	*Q
	partition.Command
}

func serveCommands[Q any, P command[Q]](s *responder, ctx context.Context, calls []*call[Q, partition.Result]) {
	submitCommands[Q, P](s, ctx, calls, false)
}

// serveCommandsTogether is for the shares of one request: if one is refused, none is stored.
func serveCommandsTogether[Q any, P command[Q]](s *responder, ctx context.Context, calls []*call[Q, partition.Result]) {
	submitCommands[Q, P](s, ctx, calls, true)
}

func submitCommands[Q any, P command[Q]](s *responder, ctx context.Context, calls []*call[Q, partition.Result], together bool) {
	writes := make([]replica.Write, 0, 4)
	for _, c := range calls {
		writes = append(writes, replica.Write{Log: c.log, Command: P(&c.request)})
	}
	done, err := s.write(ctx, writes, together)
	if err != nil {
		failAll(calls, err)
		return
	}
	defer done.Release()
	for i, c := range calls {
		result := done.Result(i)
		c.answer = result.Result
		c.err = result.Err
	}
}

func (s *responder) serveChange(ctx context.Context, calls []*call[changeRequest, changeAnswer]) {
	for _, c := range calls {
		var version any
		version, c.err = s.propose(ctx, c.log, c.request.entry)
		c.answer.version, _ = version.(uint64)
	}
}

// propose puts an entry into an internal log, and returns what the log's machine made of it.
func (s *responder) propose(ctx context.Context, log meta.LogName, entry []byte) (any, error) {
	done, err := s.write(ctx, []replica.Write{{Log: log, Entry: entry}}, false)
	if err != nil {
		return nil, err
	}
	defer done.Release()
	result := done.Result(0)
	return result.Value, result.Err
}

// write submits writes to the loop, and returns them once each has its result.
func (s *responder) write(ctx context.Context, writes []replica.Write, together bool) (*replica.Pending, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%w, so %w", err, replica.ErrNotServed)
	}
	pending, err := s.submit(writes, together)
	// A burst drains within a few syncs, so room in the budget is worth a short wait.
	for pace := (backoff{}); problem.Is(err, problem.Overloaded) && pace.wait(ctx, s.ctx); {
		pending, err = s.submit(writes, together)
	}
	if err != nil {
		return nil, err
	}
	ctx, span := startSpan(ctx, "append")
	defer span.End()
	if err := pending.Wait(ctx); err != nil {
		return nil, err
	}
	recordSpan(ctx, "sync", pending.Synced())
	return pending, nil
}

func (s *responder) submit(writes []replica.Write, together bool) (*replica.Pending, error) {
	if together {
		return s.host.SubmitTogether(writes)
	}
	return s.host.Submit(writes)
}

// answerFunc answers one call from one replica.
type answerFunc[Q, A any] func(s *responder, ctx context.Context, r *replica.Replica, c *call[Q, A]) error

// onConfirmedLeader serves calls from replicas that still led at some moment after the calls arrived.
// Those have applied every write that was acknowledged before then.
func onConfirmedLeader[Q, A any](answer answerFunc[Q, A]) func(*responder, context.Context, []*call[Q, A]) {
	return func(s *responder, ctx context.Context, calls []*call[Q, A]) {
		leaders := replicasFor(calls, s.host.Leading)
		s.prober.dropUnconfirmed(ctx, leaders)
		answerFrom(s, ctx, leaders, calls, answer, replica.ErrNotLeader)
	}
}

// onLeader serves calls from replicas that believe that they lead.
func onLeader[Q, A any](answer answerFunc[Q, A]) func(*responder, context.Context, []*call[Q, A]) {
	return func(s *responder, ctx context.Context, calls []*call[Q, A]) {
		answerFrom(s, ctx, replicasFor(calls, s.host.Leading), calls, answer, replica.ErrNotLeader)
	}
}

func onAnyReplica[Q, A any](answer answerFunc[Q, A]) func(*responder, context.Context, []*call[Q, A]) {
	return func(s *responder, ctx context.Context, calls []*call[Q, A]) {
		answerFrom(s, ctx, replicasFor(calls, s.host.Best), calls, answer, replica.ErrNoReplica)
	}
}

// each serves calls that need no particular replica.
func each[Q, A any](answer func(*responder, context.Context, *call[Q, A]) error) func(*responder, context.Context, []*call[Q, A]) {
	return func(s *responder, ctx context.Context, calls []*call[Q, A]) {
		for _, c := range calls {
			c.err = answer(s, ctx, c)
		}
	}
}

func replicasFor[Q, A any](calls []*call[Q, A], find func(meta.LogName) *replica.Replica) []*replica.Replica {
	replicas := make([]*replica.Replica, len(calls))
	for i, c := range calls {
		replicas[i] = find(c.log)
	}
	return replicas
}

// answerFrom fails the calls whose replica is nil with missing.
func answerFrom[Q, A any](s *responder, ctx context.Context, replicas []*replica.Replica, calls []*call[Q, A], answer answerFunc[Q, A], missing error) {
	for i, c := range calls {
		if replicas[i] == nil {
			c.err = missing
		} else {
			c.err = answer(s, ctx, replicas[i], c)
		}
	}
}
