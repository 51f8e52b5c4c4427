package cluster

import (
	"context"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
)

// plan works out a change from current metadata, or returns nil if there is nothing to do. It runs again after
// a conflict or a lost answer; mayHaveApplied then says whether an earlier try may have taken effect.
type plan func(m *meta.Metadata, mayHaveApplied bool) (*meta.Change, error)

var errChangeUnknown = problem.New(problem.OutcomeUnknown, "the change may or may not have been made; look, or repeat the request")

// update makes the change that plan works out, and returns metadata that has it.
func (a *Admin) update(ctx context.Context, plan plan) (*meta.Metadata, error) {
	ctx, cancel := context.WithTimeout(ctx, replica.WriteTimeout)
	defer cancel()
	select {
	case a.updating <- struct{}{}:
		defer func() { <-a.updating }()
	case <-ctx.Done():
		return nil, problem.New(problem.Overloaded, "too many changes of topics or tokens are waiting; try again")
	}

	mayHaveApplied := false
	// giveUp never lets a failure pass for proof that nothing was done.
	giveUp := func(err error) (*meta.Metadata, error) {
		if mayHaveApplied {
			return nil, errChangeUnknown
		}
		return nil, err
	}
	for ctx.Err() == nil {
		m, err := a.barrier.currentMetadata(ctx)
		if err != nil {
			return giveUp(err)
		}
		change, err := plan(m, mayHaveApplied)
		if change == nil || err != nil {
			return m, err
		}
		change.Base = m.Version
		c := changeOp.newCall(meta.MetadataLog, changeRequest{change.Encode()})
		changeOp.dispatch(ctx, a.router, c)
		switch {
		case problem.Is(c.err, problem.OutcomeUnknown):
			mayHaveApplied = true
		case c.err != nil:
			return giveUp(c.err)
		case c.answer.version != 0:
			return a.awaitVersion(ctx, c.answer.version)
		}
	}
	return giveUp(problem.New(problem.Unavailable, "the change was not made in time; try again"))
}

func (a *Admin) awaitVersion(ctx context.Context, version uint64) (*meta.Metadata, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		m := a.Metadata()
		if m.Version >= version {
			return m, nil
		}
		select {
		case <-m.Superseded():
		case <-ctx.Done():
			return nil, errChangeUnknown
		}
	}
}
