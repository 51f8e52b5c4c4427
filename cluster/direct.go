package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// This file is for clients that go to each partition's leader themselves. Nothing here forwards or repeats a write.

var errNotLeading = problem.New(problem.Unavailable, "this node does not lead the partition; ask who does")

// CheckLeads refuses a partition that this node does not believe that it leads.
func (r *Reader) CheckLeads(p meta.Partition) error {
	if r.host.Leading(p.Log()) == nil {
		return errNotLeading
	}
	return nil
}

// FetchLed reads a partition that this node leads. Its bounds may trail those of a newer leader, but it refuses an offset only on current ones.
// It stops at the stable offset, unless uncommitted is set.
func (r *Reader) FetchLed(ctx context.Context, p meta.Partition, from record.Offset, uncommitted bool, budget Budget) (Slice, Bounds, error) {
	own := r.host.Leading(p.Log())
	if own == nil {
		return Slice{}, Bounds{}, errNotLeading
	}
	b := boundsOf(own).with(nil)
	if from > b.Written {
		b = r.Bounds(ctx, []meta.Partition{p})[0]
	}
	if b.Err != nil {
		return Slice{}, b, b.Err
	}
	if err := checkOffset(p, from, b); err != nil {
		return Slice{}, b, err
	}
	end := b.End
	if uncommitted {
		end = b.Written
	}
	s, err := r.Read(ctx, p, from, end, budget)
	return s, b, err
}

// Direct is a command for a partition that this node is thought to lead.
type Direct struct {
	Partition meta.Partition
	Command   partition.Command
}

// Outcome is what became of a Direct. Start is its partition's, or NoOffset if that is not known.
type Outcome struct {
	partition.Result
	Start record.Offset
	Err   error
}

// Submitted is commands that are on their way. One goroutine may wait for it, once.
type Submitted struct {
	writer   *Writer
	writes   []replica.Write
	pending  *replica.Pending
	deadline time.Time
}

// Submit hands commands to the loop, at most one for each partition. They take effect after all that were submitted
// before. It waits only while the node has too many writes waiting. After an error, none was submitted.
func (w *Writer) Submit(ctx context.Context, commands []Direct) (*Submitted, error) {
	writes := make([]replica.Write, len(commands))
	for i, c := range commands {
		writes[i] = replica.Write{Log: c.Partition.Log(), Command: c.Command}
	}
	pending, err := w.host.Submit(writes)
	for pace := (backoff{}); problem.Is(err, problem.Overloaded) && pace.wait(ctx, w.ctx); {
		pending, err = w.host.Submit(writes)
	}
	if err != nil {
		return nil, explainDirect(err)
	}
	return &Submitted{writer: w, writes: writes, pending: pending, deadline: time.Now().Add(replica.WriteTimeout)}, nil
}

// Wait returns each command's outcome, once all are synced on a majority or have failed.
func (s *Submitted) Wait(ctx context.Context) []Outcome {
	ctx, cancel := context.WithDeadline(ctx, s.deadline)
	defer cancel()
	outcomes := make([]Outcome, len(s.writes))
	if err := s.pending.Wait(ctx); err != nil {
		for i := range outcomes {
			outcomes[i].Err = err
		}
		return outcomes
	}
	defer s.pending.Release()
	for i, write := range s.writes {
		result := s.pending.Result(i)
		outcomes[i] = Outcome{Result: result.Result, Start: partition.NoOffset, Err: explainDirect(result.Err)}
		if own := s.writer.host.Best(write.Log); own != nil {
			outcomes[i].Start, _ = own.Store.Bounds()
		}
	}
	return outcomes
}

func explainDirect(err error) error {
	if errors.Is(err, replica.ErrNotServed) {
		return errNotLeading
	}
	return err
}

// MarkStrayKeys sets a topic's StrayKeys. It must come before the first such key is stored.
func (a *Admin) MarkStrayKeys(ctx context.Context, id meta.TopicID) error {
	_, err := a.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) { return m.PlanStrayKeys(id), nil })
	return err
}
