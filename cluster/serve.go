package cluster

import (
	"context"
	"errors"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// serve answers tasks from this node's replicas.
func (n *Node) serve(ctx context.Context, kind taskKind, tasks []*task) {
	switch {
	case len(tasks) == 0:
	case kind.writes():
		n.submit(ctx, kind, tasks)
	case kind == taskAwait:
		n.serveAwait(ctx, tasks)
	case kind >= taskExport:
		for _, t := range tasks {
			t.bytes, t.err = n.serveExport(ctx, kind, t)
		}
	default:
		n.serveReads(ctx, kind, tasks)
	}
	for _, t := range tasks {
		if !errors.Is(t.err, ErrNotLeader) {
			continue
		}
		if r := n.replicas.best(t.log); r != nil {
			t.hint = r.status.Load().leader.node()
		}
	}
}

func (n *Node) serveReads(ctx context.Context, kind taskKind, tasks []*task) {
	replicas := make([]*replica, len(tasks))
	for i, t := range tasks {
		if r := n.replicas.best(t.log); r != nil && (kind == taskRead || r.status.Load().leading) {
			replicas[i] = r
		}
	}
	if kind.confirmed() {
		n.confirm(ctx, replicas)
	}
	for i, t := range tasks {
		switch r := replicas[i]; {
		case r == nil:
			t.err = ErrNotLeader
		case kind == taskPin:
			t.bytes, t.err = n.openExport(ctx, r, t.argument, true)
		default:
			t.err = n.onDisk(t.log, func() error { return r.answer(kind, t) })
		}
		if t.err == nil && t.lost && kind == taskLatest {
			t.err = n.errFrozen(t.log) // a newer record may be among what is missing
		}
	}
	if kind == taskDescribe {
		n.fillInSync(ctx, tasks, replicas)
	}
}

// onDisk runs a read of the engine's files unless the node is closing, and words its error.
func (n *Node) onDisk(log LogName, read func() error) error {
	if !n.reading.TryRLock() {
		return ErrNotLeader
	}
	defer n.reading.RUnlock()
	return n.storageProblem(log, read())
}

func (r *replica) answer(kind taskKind, t *task) (err error) {
	t.start, t.end = r.store.Bounds()
	t.lost = r.condition == frozen
	switch kind {
	case taskBounds:
	case taskDescribe:
		t.number = r.store.SizeBytes()
	case taskOffsetAt:
		t.offset, err = r.store.OffsetAt(t.argument)
	case taskStoredAt:
		t.number, err = r.store.StoredAt(t.from)
	case taskLatest:
		t.chunk, err = r.latest(t.data)
	case taskRead:
		if t.end < t.to {
			return ErrNotLeader
		}
		if t.chunk, err = r.store.ReadInto(t.budget.Keeper, t.from, t.to, t.budget.Records, t.budget.Bytes); errors.Is(err, engine.ErrExpired) {
			t.start, t.end = r.store.Bounds()
		}
	default:
		err = problem.New(problem.Unavailable, "a node runs an older release that does not know task %d; finish the upgrade", kind)
	}
	return err
}

// latest returns the key's newest record, or an empty chunk.
func (r *replica) latest(key []byte) (engine.Chunk, error) {
	for previous := noOffset; ; {
		offset, found, err := r.store.Newest(key)
		if err != nil || !found || offset == previous {
			return engine.Chunk{}, err
		}
		chunk, err := r.store.Read(offset, offset+1, 1, 1)
		if chunk.Count > 0 || err != nil && !errors.Is(err, engine.ErrExpired) {
			return chunk, err
		}
		previous = offset // superseded and compacted away between the two steps
	}
}

func (n *Node) storageProblem(log LogName, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, engine.ErrDropped):
		return ErrNotLeader
	case errors.Is(err, engine.ErrExpired):
		return problem.New(problem.OffsetExpired, "the records of %s were removed by retention", n.Metadata().describe(log))
	case errors.Is(err, engine.ErrUnavailable):
		return problem.New(problem.Unavailable, "node %d cannot read %s just now (%v); try again", n.self(), n.Metadata().describe(log), err)
	case !errors.Is(err, engine.ErrCorrupt):
		return err
	}
	n.chores.raise()
	n.rouse(log)
	const advice = "a cluster heals this from another copy; a lone copy needs `brock verify`"
	name := n.Metadata().describe(log)
	damage, known := errors.AsType[*engine.DamageError](err)
	if !known {
		return problem.New(problem.DataCorrupt, "%s is damaged on node %d (%v); %s", name, n.self(), err, advice)
	}
	p := problem.New(problem.DataCorrupt, "offsets %d to %d of %s are damaged on node %d (%v); the records from offset %d on may be readable; %s",
		damage.From, damage.To-1, name, n.self(), damage.Cause, damage.To, advice)
	p.FromOffset, p.ToOffset = new(int64(damage.From)), new(int64(damage.To))
	if at, ok := n.Metadata().byLog[log]; ok {
		p.Partition = &at.Index
	}
	return p
}

func errExpired(p Partition, offset, start, end record.Offset) *problem.Error {
	err := problem.New(problem.OffsetExpired, "offset %d of %s was removed by retention; the log now starts at %d", offset, p, start)
	err.Partition = &p.Index
	return err.WithBounds(int64(start), int64(end))
}

func errOutOfRange(partition string, offset, start, end record.Offset) error {
	return problem.New(problem.OffsetOutOfRange, "offset %d is past the end of %s, which is %d; use an offset from %d to %[3]d",
		offset, partition, end, start).WithBounds(int64(start), int64(end))
}
