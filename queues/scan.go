package queues

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/jsonmatch"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

// A chunk is read within these bounds.
const (
	chunkRecords = 1024
	chunkBytes   = 512 << 10
)

// scanner reads one lane's records in order, and gives them to the runner in chunks.
type scanner struct {
	runner    *runner
	lane      int
	partition rules.PartitionID
	letters   bool
	// state is guarded by the replica's mu.
	state *rules.Lane
	// redriven says that a lane of letters may have more.
	redriven signal

	// Only the runner's goroutine uses these: how far it has admitted the lane, and the highest start that it has seen.
	admitted, expired record.Offset
	kept              keptRecords

	// Only run's goroutine uses the rest.
	backlog *rules.Backlog
	ordered bool
	match   *jsonmatch.Pattern
	// next is the first offset that the runner has not been told of, and end how far there is to read.
	next, end record.Offset
	// live says that the records up to end have only just been stored.
	live bool
}

func newScanner(r *runner, lane int, state *rules.Lane) *scanner {
	s := &scanner{runner: r, lane: lane, partition: state.Partition, letters: state.Letters, state: state, redriven: newSignal()}
	s.ordered = r.settings.Ordered
	if r.match != "" && !s.letters {
		s.match, _ = jsonmatch.Parse([]byte(r.match)) // It was checked before it was stored.
	}
	return s
}

func (s *scanner) run() {
	r := s.runner
	s.takeBacklog()
	what := fmt.Sprintf("read partition %d", s.partition.Index)
	if s.letters {
		what += " of the dead letters"
	}
	for gone := false; !gone && r.ctx.Err() == nil; {
		_ = r.troubles.retry(r.ctx, what, func() error { // It fails only once the runner has stopped.
			p, err := partitionOf(r.node, s.partition)
			gone = errors.Is(err, errTopicDeleted)
			if gone {
				return nil
			}
			if err != nil {
				return err
			}
			err = s.step(r.ctx, p)
			if err != nil {
				s.live = false // The next try must not wait for a record before it shows that the trouble is over.
			}
			return err
		})
	}
}

func (s *scanner) takeBacklog() {
	s.runner.mu.Lock()
	frozen := s.state.Freeze()
	s.runner.mu.Unlock()
	s.backlog = frozen.Backlog()
}

// step gives the runner one chunk, or finds that there is more to read.
func (s *scanner) step(ctx context.Context, p meta.Partition) error {
	from := s.backlog.Seek(s.next)
	switch {
	case from < s.end:
		return s.read(ctx, p, from)
	case from < s.backlog.End && s.letters:
		return s.beginLetters(ctx)
	case from < s.backlog.End:
		return s.findEnd(ctx, p)
	case from > s.next:
		return s.send(ctx, func() (*chunk, error) { return &chunk{span: rules.Span{From: from, To: from}}, nil })
	case s.letters:
		return s.awaitLetters(ctx)
	}
	if s.live {
		s.runner.node.Await(ctx, []cluster.Range{{Partition: p, From: s.next}})
	}
	return s.findEnd(ctx, p)
}

func (s *scanner) findEnd(ctx context.Context, p meta.Partition) error {
	r := s.runner
	b := r.node.Bounds(ctx, []meta.Partition{p})[0]
	if b.Err != nil {
		return b.Err
	}
	if b.End < s.backlog.End {
		// Only a recovery that accepts loss does this. The new records at those offsets must not be taken for old ones.
		_, err := r.apply([]rules.Op{{Kind: rules.Rewind, Ref: rules.RefOf(s.lane, 0), N: int64(b.End)}})
		r.restart()
		<-ctx.Done()
		return err
	}
	s.end = b.End
	s.live = s.end <= s.next || (s.live && s.end-s.next <= chunkRecords)
	return nil
}

func (s *scanner) awaitLetters(ctx context.Context) error {
	select {
	case <-s.redriven:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.takeBacklog()
	return nil
}

// beginLetters lets the redriven letters be read. In an ordered queue they go behind their keys'
// waiting records, so it first waits until the queue has admitted what its topic holds now.
func (s *scanner) beginLetters(ctx context.Context) error {
	if s.ordered {
		const never = 100 * 365 * 24 * time.Hour
		err := s.runner.do(ctx, &call{ends: s.runner.ends(ctx, false), deadline: time.Now().Add(never)})
		if err != nil {
			return err
		}
	}
	s.end = s.backlog.End
	return nil
}

func (s *scanner) read(ctx context.Context, p meta.Partition, from record.Offset) error {
	node := s.runner.node
	storedMs := time.Now().UnixMilli()
	if !s.live && !s.letters {
		// This is only for the age of the oldest record, so a failure is left for the read to report.
		if at, err := node.StoredAt(ctx, p, from); err == nil && at > 0 {
			storedMs = at
		}
	}
	return s.send(ctx, func() (*chunk, error) {
		slice, err := node.Read(ctx, p, from, s.end, cluster.Budget{Records: chunkRecords, Bytes: chunkBytes})
		if start, expired := startAfter(err); expired {
			return &chunk{span: rules.Span{From: start, To: start}, start: start}, nil
		}
		if err != nil {
			return nil, err
		}
		if slice.Next <= from {
			return nil, problem.New(problem.Unavailable, "%s gave no record from offset %d", p, from)
		}
		return s.sift(slice, from, storedMs)
	})
}

// startAfter returns the partition's start, if err says that a read began below it.
func startAfter(err error) (start record.Offset, expired bool) {
	if !problem.Is(err, problem.OffsetExpired) {
		return 0, false
	}
	return record.Offset(*problem.From(err).LogStartOffset), true
}

// send makes a chunk once there is room for one, and waits until the runner has taken it.
func (s *scanner) send(ctx context.Context, makeChunk func() (*chunk, error)) error {
	r := s.runner
	select {
	case r.reads <- struct{}{}:
		defer func() { <-r.reads }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c, err := makeChunk()
	if err != nil {
		return err
	}
	c.lane = s.lane
	select {
	case r.chunks <- c:
		s.next = c.span.To
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
