package replica

import (
	"errors"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

// ReadFiles runs a read of a log's files on the caller's goroutine, unless the node is closing, and words its error.
func (h *Host) ReadFiles(log meta.LogName, read func() error) error {
	if !h.files.TryRLock() {
		return ErrClosed
	}
	defer h.files.RUnlock()
	err := read()
	if errors.Is(err, engine.ErrCorrupt) {
		h.Wake(log) // a damaged leader should step aside
	}
	return h.shared.storageProblem(log, err)
}

// storageProblem turns an error of the engine into one for a client. It leaves any other as it is.
func (s *shared) storageProblem(log meta.LogName, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, engine.ErrDropped):
		return ErrNoReplica
	case errors.Is(err, engine.ErrExpired):
		return problem.New(problem.OffsetExpired, "the records of %s were removed by retention", s.describe(log))
	case errors.Is(err, engine.ErrUnavailable):
		return problem.New(problem.Unavailable, "node %d cannot read %s just now (%v); try again", s.self(), s.describe(log), err)
	case errors.Is(err, engine.ErrCorrupt):
		s.WantUpkeep()
		return s.errDamaged(log, err)
	}
	return err
}

func (s *shared) errDamaged(log meta.LogName, err error) error {
	const advice = "a cluster heals this from another copy; a lone copy needs `brock verify`"
	damage, known := errors.AsType[*engine.DamageError](err)
	if !known {
		return problem.New(problem.DataCorrupt, "%s is damaged on node %d (%v); %s", s.describe(log), s.self(), err, advice)
	}
	p := problem.New(problem.DataCorrupt, "offsets %d to %d of %s are damaged on node %d (%v); the records from offset %d on may be readable; %s",
		damage.From, damage.To-1, s.describe(log), s.self(), damage.Cause, damage.To, advice)
	p.FromOffset = new(int64(damage.From))
	p.ToOffset = new(int64(damage.To))
	if at, ok := s.Metadata.Load().PartitionOf(log); ok {
		p.Partition = &at.Index
	}
	return p
}
