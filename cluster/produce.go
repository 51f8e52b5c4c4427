package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Idempotency holds the hashes of a request's key and of the request itself.
type Idempotency struct{ Key, Request [16]byte }

// Produce is a request to store records.
type Produce struct {
	Topic       *Topic
	Records     []record.Input
	Idempotency *Idempotency
	// ExpectedOffset, if set, must be the end of the one partition that the records name.
	ExpectedOffset *record.Offset
}

// Produced follows the request's order.
type Produced struct {
	Records []Placed
	// Duplicate says that an earlier request had stored all of it.
	Duplicate bool
}

// clockMargin is how far apart the nodes' clocks may be without a repeat being missed after a topic has grown.
const clockMargin = time.Hour

// production is a Produce under way.
type production struct {
	Produce
	// partitions is the count to split by. completing says that a receipt has shown it to be the first try's.
	partitions int
	completing bool
	// stored says that this request has, or may have, stored a share.
	stored bool
}

// Produce returns once each share is synced on a majority of its replicas. It does not retain the records.
func (n *Node) Produce(ctx context.Context, request Produce) (Produced, error) {
	p := production{Produce: request, partitions: request.Topic.Partitions}
	for tries := 1; ; tries++ {
		done, err := n.produce(ctx, &p)
		if errors.Is(err, errStaleSplit) {
			if err = n.refresh(ctx, &p); err == nil && tries < 5 {
				continue
			}
			err = cmp.Or(err, error(problem.New(problem.Unavailable, "topic %s keeps growing under this request; try again", p.Topic.Name)))
		}
		if err != nil && p.stored && !problem.Is(err, problem.TopicNotFound) && !problem.Is(err, problem.OutcomeUnknown) {
			err = problem.New(problem.OutcomeUnknown, "some partitions stored their records and others did not (%v); "+
				"a repeat under the same Idempotency-Key stores the rest", err)
		}
		return done, err
	}
}

func (n *Node) refresh(ctx context.Context, p *production) error {
	m, err := n.Sync(ctx)
	if err != nil {
		return err
	}
	t, exists := m.TopicByID(p.Topic.ID)
	if !exists {
		return errTopicDeleted
	}
	if p.Topic = t; !p.completing {
		p.partitions = t.Partitions
	}
	return nil
}

func (n *Node) produce(ctx context.Context, p *production) (Produced, error) {
	tasks, placed, err := p.tasks(p.partitions)
	if err != nil {
		return Produced{}, err
	}
	if p.Idempotency != nil && !p.completing && len(p.Topic.Growths) > 0 {
		if err := n.findFirstTry(ctx, p); err != nil {
			return Produced{}, err
		}
		if p.completing {
			return n.produce(ctx, p)
		}
	}
	if err := n.vetAcrossNodes(ctx, tasks); err != nil {
		return Produced{}, err
	}
	n.dispatch(ctx, taskAppend, tasks...)
	for _, t := range tasks {
		p.stored = p.stored || t.doubt || t.err == nil && !t.duplicate
		if errors.Is(t.err, errStaleSplit) && t.duplicate {
			p.partitions, p.completing = int(t.number), true
		}
		err = cmp.Or(err, t.err)
	}
	if err != nil {
		return Produced{}, err
	}
	anchor(placed, tasks, p.partitions)
	return Produced{placed, len(tasks) > 0 && !p.stored}, nil
}

// tasks splits the request as if the topic had that many partitions.
func (p *production) tasks(partitions int) ([]*task, []Placed, error) {
	t := p.Topic
	if partitions != t.Partitions {
		t = new(*t)
		t.Partitions = partitions
	}
	shares, placed, err := split(t, p.Records, "records", p.Idempotency)
	backing, tasks := make([]task, len(shares)), make([]*task, len(shares))
	for i, share := range shares {
		q := &backing[i].question
		q.log, q.share, q.from, q.completing = t.Placements[share.Partition].Log, share, noOffset, p.completing
		if p.ExpectedOffset != nil {
			q.from = *p.ExpectedOffset
		}
		if id := p.Idempotency; id != nil {
			q.receipt, q.keepMs = engine.Receipt{Key: id.Key, Request: id.Request, Partitions: partitions}, max(t.DedupeWindow.Milliseconds(), 1)
		}
		tasks[i] = &backing[i]
	}
	return tasks, placed, err
}

// anchor turns offsets within shares into offsets within partitions.
func anchor(placed []Placed, tasks []*task, partitions int) {
	if len(tasks) == 1 {
		for i := range placed {
			placed[i].Offset += tasks[0].offset
		}
		return
	}
	firsts := make([]record.Offset, partitions)
	for _, t := range tasks {
		firsts[t.share.Partition] = t.offset
	}
	for i := range placed {
		placed[i].Offset += firsts[placed[i].Partition]
	}
}

func lookUps(appends []*task, fence int) []*task {
	tasks := make([]*task, len(appends))
	for i, t := range appends {
		tasks[i] = &task{question: question{log: t.log, receipt: t.receipt, keepMs: t.keepMs, fence: fence}}
	}
	return tasks
}

// findFirstTry looks for the request where it would have gone before the topic grew. The
// fence makes those partitions refuse a first try that is still on its way, so a miss is final.
func (n *Node) findFirstTry(ctx context.Context, p *production) error {
	since := time.Now().Add(-p.Topic.DedupeWindow - clockMargin).UnixMilli()
	for _, g := range p.Topic.Growths {
		if g.AtMs < since {
			continue
		}
		appends, _, err := p.tasks(g.From)
		if err != nil {
			continue // it names a partition that the topic did not have then
		}
		tasks := lookUps(appends, p.Topic.Partitions)
		n.dispatch(ctx, taskLookUp, tasks...)
		for _, t := range tasks {
			if t.err != nil && !problem.Is(t.err, problem.IdempotencyConflict) {
				return t.err
			}
			if t.duplicate {
				if p.partitions, p.completing = int(t.number), true; p.partitions > p.Topic.Partitions {
					return errStaleSplit
				}
				return nil
			}
		}
	}
	return nil
}

// vetAcrossNodes finds, before anything is stored, the refusals that would otherwise leave a request half done.
func (n *Node) vetAcrossNodes(ctx context.Context, tasks []*task) error {
	if len(tasks) < 2 || n.transport == nil {
		return nil
	}
	if i := slices.IndexFunc(tasks, func(t *task) bool { return n.hopeless(t.log) }); i >= 0 {
		return n.explain(tasks[i].log, ErrNotLeader, false)
	}
	if len(n.byLeader(tasks, 0)) == 1 {
		return nil
	}
	checks := lookUps(tasks, 0)
	if tasks[0].keyed() {
		n.dispatch(ctx, taskLookUp, checks...)
	}
	if err := firstError(checks); err != nil {
		return err
	}
	m := n.Metadata()
	for _, t := range checks {
		// A share that is already stored needs no room.
		if p, _ := m.placement(t.log); !t.duplicate {
			if err := n.checkMajorityHasRoom(p.Replicas); err != nil {
				return err
			}
		}
	}
	return nil
}

func firstError(tasks []*task) error {
	for _, t := range tasks {
		if t.err != nil {
			return t.err
		}
	}
	return nil
}

// Trim raises a partition's start to before. A lower offset changes nothing.
func (n *Node) Trim(ctx context.Context, p Partition, before record.Offset) error {
	t := &task{question: question{log: p.log(), from: before}}
	n.dispatch(ctx, taskTrim, t)
	return t.err
}
