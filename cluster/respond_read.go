package cluster

import (
	"context"
	"errors"

	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
)

func boundsOf(r *replica.Replica) bounds {
	ends := r.Store.Ends()
	return bounds{
		start: ends.Start, end: ends.Stable, lost: r.Condition == replica.Frozen,
		heldBack: ends.Written - ends.Stable, unreadable: ends.Stable - ends.Readable, transactional: ends.Transactional,
	}
}

func answerBounds(_ *responder, _ context.Context, r *replica.Replica, c *call[none, bounds]) error {
	c.answer = boundsOf(r)
	return nil
}

func answerOffsetAt(s *responder, _ context.Context, r *replica.Replica, c *call[offsetAtRequest, offsetAtAnswer]) error {
	c.answer.bounds = boundsOf(r)
	return s.host.ReadFiles(r.Log, func() (err error) {
		c.answer.offset, err = r.Store.OffsetAt(c.request.timeMs)
		return err
	})
}

func answerStoredAt(s *responder, _ context.Context, r *replica.Replica, c *call[fromOffset, storedAtAnswer]) error {
	c.answer.bounds = boundsOf(r)
	return s.host.ReadFiles(r.Log, func() (err error) {
		c.answer.storedAtMs, err = r.Store.StoredAt(c.request.from)
		return err
	})
}

func answerRead(s *responder, ctx context.Context, r *replica.Replica, c *call[readRequest, readAnswer]) error {
	q := &c.request
	c.answer.bounds = boundsOf(r)
	reached := c.answer.end
	if q.budget.WholeBatches {
		reached += c.answer.heldBack
	}
	if reached < q.to || !s.hasErased(ctx, r, q.erasure) {
		return replica.ErrBehind
	}
	return s.host.ReadFiles(r.Log, func() (err error) {
		read := r.Store.ReadInto
		if q.budget.WholeBatches {
			read = r.Store.ReadBatches
		}
		c.answer.chunk, err = read(q.budget.Keeper, q.from, q.to, q.budget.Records, q.budget.Bytes)
		if errors.Is(err, engine.ErrExpired) {
			c.answer.bounds = boundsOf(r) // the start may have moved during the read
		}
		return err
	})
}

func answerLatest(s *responder, _ context.Context, r *replica.Replica, c *call[latestRequest, readAnswer]) error {
	c.answer.bounds = boundsOf(r)
	err := s.host.ReadFiles(r.Log, func() (err error) {
		c.answer.chunk, err = newestOfKey(r.Store, c.request.key)
		return err
	})
	if err != nil {
		return err
	}
	return s.host.CheckNotFrozen(r.Log) // a newer record may be among what is missing
}

// newestOfKey returns the key's newest record, or an empty chunk.
func newestOfKey(log *engine.Log, key []byte) (engine.Chunk, error) {
	previous := partition.NoOffset
	for {
		offset, found, err := log.Newest(key)
		if err != nil || !found || offset == previous {
			return engine.Chunk{}, err
		}
		chunk, err := log.Read(offset, offset+1, 1, 1)
		if chunk.Count > 0 || (err != nil && !errors.Is(err, engine.ErrExpired)) {
			return chunk, err
		}
		previous = offset // superseded and compacted away between the two steps
	}
}

func (s *responder) serveDescribe(ctx context.Context, calls []*call[none, description]) {
	leaders := replicasFor(calls, s.host.Leading)
	inSync := s.host.InSync(ctx, leaders)
	for i, c := range calls {
		r := leaders[i]
		if r == nil {
			c.err = replica.ErrNotLeader
			continue
		}
		c.answer = description{bounds: boundsOf(r), inSync: inSync[i]}
		c.err = s.host.ReadFiles(r.Log, func() error {
			c.answer.sizeBytes = r.Store.SizeBytes()
			return nil
		})
	}
}

func (s *responder) serveAwait(ctx context.Context, calls []*call[fromOffset, none]) {
	var watch replica.Watch
	defer watch.Close()
	for _, c := range calls {
		r := s.host.Leading(c.log)
		if r == nil {
			c.err = replica.ErrNotLeader
			return
		}
		watch.Add(r, c.request.from, false)
	}
	for !watch.Due() && ctx.Err() == nil {
		select {
		case <-watch.Changed():
		case <-ctx.Done():
		}
	}
}
