package cluster

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
)

// PutHook makes or replaces a hook, whose name and settings the caller has checked.
func (a *Admin) PutHook(ctx context.Context, name string, settings meta.HookSettings, secret meta.Secret) (hook *meta.Hook, created bool, err error) {
	m, err := a.update(ctx, func(m *meta.Metadata, mayHaveApplied bool) (*meta.Change, error) {
		if err := a.RequireVersion(m, meta.VersionStrict, "a hook"); err != nil {
			return nil, err
		}
		if !mayHaveApplied {
			_, missing := m.Hook(name)
			created = missing != nil
		}
		return m.PlanPutHook(name, settings, secret, time.Now())
	})
	if err != nil {
		return nil, false, err
	}
	hook, err = m.Hook(name)
	return hook, created, err
}

// DeleteHook deletes a hook with its secrets. Its topic stays.
func (a *Admin) DeleteHook(ctx context.Context, name string) error {
	_, err := a.update(ctx, func(m *meta.Metadata, mayHaveApplied bool) (*meta.Change, error) {
		_, err := m.Hook(name)
		switch {
		case err == nil:
			return &meta.Change{DeleteHook: name}, nil
		case mayHaveApplied:
			return nil, nil
		}
		return nil, err
	})
	return err
}

// searchTimeout bounds FindReceipt, so that a partition that is down does not hold up writes to the others.
const searchTimeout = time.Second

// FindReceipt asks every partition of a topic whether it has taken a request of one record. Produce asks only
// the partition that the record goes to, which misses a repeat under another key. A partition that does not answer counts as no.
func (w *Writer) FindReceipt(ctx context.Context, t *meta.Topic, id Idempotency) (placed Placed, found bool) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	lookUp := partition.LookUp{Idempotency: id.stored(t, t.Partitions)}
	calls := lookUpOp.newCalls(t.Partitions)
	for i, c := range calls {
		c.log = t.Placements[i].Log
		c.request = lookUp
	}
	lookUpOp.dispatch(ctx, w.router, calls...)
	for i, c := range calls {
		if c.err == nil && c.answer.Duplicate {
			return Placed{Partition: i, Offset: c.answer.Offset}, true
		}
	}
	return Placed{}, false
}
