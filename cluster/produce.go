package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Writer takes records to their partitions' leaders. It is safe for concurrent use.
type Writer struct {
	*local
	router  *router
	barrier *barrier
}

// Idempotency holds the hashes of a request's key and of the request itself.
type Idempotency struct {
	Key, Request [16]byte
	// MinWindow is how long the key is remembered if the topic's dedupe window is shorter.
	MinWindow time.Duration
}

func (id Idempotency) window(t *meta.Topic) time.Duration { return max(t.DedupeWindow, id.MinWindow) }

// stored returns what a partition keeps of a request that is split among that many partitions.
func (id Idempotency) stored(t *meta.Topic, partitions int) partition.Idempotency {
	return partition.Idempotency{Key: id.Key, Request: id.Request, Partitions: partitions, KeepMs: max(id.window(t).Milliseconds(), 1)}
}

// Produce is a request to store records.
type Produce struct {
	Topic       *meta.Topic
	Records     []record.Input
	Idempotency *Idempotency
	// ExpectedOffset, if set, must be the end of the one partition that the records name.
	ExpectedOffset *record.Offset
	// ExpectedKeyOffset, if set, must be where the newest record of the records' one key is, or -1 if it has none.
	ExpectedKeyOffset *record.Offset
}

// Produced follows the request's order.
type Produced struct {
	Records []Placed
	// Duplicate says that an earlier request had stored all of it.
	Duplicate bool
}

type appendCall = call[partition.Append, partition.Result]

// production is a Produce under way. One goroutine uses it.
type production struct {
	Produce
	writer *Writer
	// partitions is the count to split by. completing says that a receipt has shown it to be the first try's.
	partitions int
	completing bool
	// stored says that this request has, or may have, stored a share.
	stored bool
}

// maxSplits bounds how often a request is split again because its topic grew meanwhile.
const maxSplits = 5

// Produce returns once each share is synced on a majority of its replicas. It does not retain the records.
func (w *Writer) Produce(ctx context.Context, request Produce) (Produced, error) {
	p := production{Produce: request, writer: w, partitions: request.Topic.Partitions}
	done, err := p.run(ctx)
	// Any other error promises that nothing was stored.
	if err != nil && p.stored && !problem.Is(err, problem.TopicNotFound) && !problem.Is(err, problem.OutcomeUnknown) {
		err = problem.New(problem.OutcomeUnknown, "some partitions stored their records and others did not (%v); "+
			"a repeat under the same idempotency key stores the rest", err)
	}
	return done, err
}

func (p *production) run(ctx context.Context) (Produced, error) {
	for range maxSplits {
		done, err := p.try(ctx)
		if !errors.Is(err, partition.ErrStaleSplit) {
			return done, err
		}
		if err := p.refreshTopic(ctx); err != nil {
			return Produced{}, err
		}
	}
	return Produced{}, problem.New(problem.Unavailable, "topic %s keeps growing under this request; try again", p.Topic.Name)
}

func (p *production) refreshTopic(ctx context.Context) error {
	m, err := p.writer.barrier.formedMetadata(ctx)
	if err != nil {
		return err
	}
	t, exists := m.TopicByID(p.Topic.ID)
	if !exists {
		return errTopicDeleted
	}
	p.Topic = t
	if !p.completing {
		p.partitions = t.Partitions
	}
	return nil
}

func (p *production) try(ctx context.Context) (Produced, error) {
	appends, placed, err := p.split(p.partitions, p.writer.compresses())
	if err != nil {
		return Produced{}, err
	}
	if p.Idempotency != nil && !p.completing && len(p.Topic.Growths) > 0 {
		if err := p.findFirstTry(ctx); err != nil {
			return Produced{}, err
		}
		if p.completing {
			return p.try(ctx)
		}
		if p.stored && p.Topic.DedupeWindow < safeRepeatWindow {
			// The receipt of the share that is stored may have expired, and a new split would store its records again.
			return Produced{}, replica.ErrOutcomeUnknown
		}
	}
	if err := p.checkAcrossNodes(ctx, appends); err != nil {
		return Produced{}, err
	}

	op := appendOp
	if p.ExpectedKeyOffset != nil {
		op = conditionalAppendOp
		if err := p.checkNoStrayKeys(ctx, appends); err != nil {
			return Produced{}, err
		}
	}
	op.dispatch(ctx, p.writer.router, appends...)
	for _, c := range appends {
		if c.mayHaveApplied || (c.err == nil && !c.answer.Duplicate) {
			p.stored = true
		}
		if errors.Is(c.err, partition.ErrStaleSplit) && c.answer.Duplicate {
			p.complete(c.answer)
		}
		err = cmp.Or(err, c.err)
	}
	if err != nil {
		return Produced{}, err
	}
	addFirstOffsets(placed, appends, p.partitions)
	return Produced{Records: placed, Duplicate: len(appends) > 0 && !p.stored}, nil
}

// complete makes the request go where its first try went.
func (p *production) complete(firstTry partition.Result) {
	p.partitions = firstTry.SplitAmong
	p.completing = true
}

// split makes the request's appends as if the topic had that many partitions.
func (p *production) split(partitions int, compress bool) ([]*appendCall, []Placed, error) {
	t := p.Topic
	if partitions != t.Partitions {
		t = new(*t)
		t.Partitions = partitions
	}
	shares, placed, err := split(t, p.Records, "records", p.Idempotency, compress)
	if err != nil {
		return nil, nil, err
	}
	common := partition.Append{ExpectedOffset: partition.NoOffset, Completing: p.completing}
	if p.ExpectedOffset != nil {
		common.ExpectedOffset = *p.ExpectedOffset
	}
	common.Key, err = p.keyCondition()
	if err != nil {
		return nil, nil, err
	}
	if id := p.Idempotency; id != nil {
		common.Idempotency = id.stored(t, partitions)
	}
	appends := appendOp.newCalls(len(shares))
	for i, share := range shares {
		appends[i].log = t.Placements[share.Partition].Log
		appends[i].request = common
		appends[i].request.Share = share
	}
	return appends, placed, nil
}

// addFirstOffsets turns offsets within shares into offsets within partitions.
func addFirstOffsets(placed []Placed, appends []*appendCall, partitions int) {
	if len(appends) == 1 {
		for i := range placed {
			placed[i].Offset += appends[0].answer.Offset
		}
		return
	}
	firsts := make([]record.Offset, partitions)
	for _, c := range appends {
		firsts[c.request.Share.Partition] = c.answer.Offset
	}
	for i := range placed {
		placed[i].Offset += firsts[placed[i].Partition]
	}
}

// lookUp asks each append's partition whether it has taken the request before.
func (p *production) lookUp(ctx context.Context, appends []*appendCall, fence int) []*call[partition.LookUp, partition.Result] {
	calls := lookUpOp.newCalls(len(appends))
	for i, c := range appends {
		calls[i].log = c.log
		calls[i].request = partition.LookUp{Idempotency: c.request.Idempotency, Fence: fence}
	}
	lookUpOp.dispatch(ctx, p.writer.router, calls...)
	return calls
}

// clockMargin is how far apart the nodes' clocks may be without a repeat being missed after a topic has grown.
const clockMargin = time.Hour

// findFirstTry looks for the request where it would have gone before the topic grew. The
// fence makes those partitions refuse a first try that is still on its way, so a miss is final.
func (p *production) findFirstTry(ctx context.Context) error {
	sinceMs := time.Now().Add(-p.Idempotency.window(p.Topic) - clockMargin).UnixMilli()
	for _, growth := range p.Topic.Growths {
		if growth.AtMs < sinceMs {
			continue
		}
		appends, _, err := p.split(growth.From, false)
		if err != nil {
			continue // it names a partition that the topic did not have then
		}
		for _, c := range p.lookUp(ctx, appends, p.Topic.Partitions) {
			if c.err != nil && !problem.Is(c.err, problem.IdempotencyConflict) {
				return c.err
			}
			if !c.answer.Duplicate {
				continue
			}
			p.complete(c.answer)
			if p.partitions > p.Topic.Partitions {
				return partition.ErrStaleSplit // the first try knew of a later growth than this node does
			}
			return nil
		}
	}
	return nil
}

// checkAcrossNodes finds, before anything is stored, the refusals that would otherwise leave a request half done.
// One node checks all of its shares together by itself.
func (p *production) checkAcrossNodes(ctx context.Context, appends []*appendCall) error {
	w := p.writer
	if len(appends) < 2 || !w.cfg.clustered() {
		return nil
	}
	for _, c := range appends {
		if w.router.quorumDown(c.log) {
			return w.router.explain(c.log, replica.ErrNotLeader, false)
		}
	}
	if len(byLikelyLeader(w.router, appends, 0)) == 1 {
		return nil
	}
	var earlier []*call[partition.LookUp, partition.Result]
	if p.Idempotency != nil {
		earlier = p.lookUp(ctx, appends, 0)
	}
	if err := firstError(earlier); err != nil {
		return err
	}
	m := w.Metadata()
	for i, c := range appends {
		if earlier != nil && earlier[i].answer.Duplicate {
			continue // a share that is already stored needs no room
		}
		placement, _ := m.Placement(c.log)
		if err := w.peers.CheckMajorityHasRoom(placement.Replicas); err != nil {
			return err
		}
	}
	return nil
}
