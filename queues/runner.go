package queues

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

const (
	// maxBatchOps is where a batch stops taking more, since the node's loop applies it in one go.
	maxBatchOps = 4096
	// maxCalls bounds the requests that a runner has yet to look at, and maxWaiters those that wait for records.
	maxCalls   = 4096
	maxWaiters = 16_384
	maxLeased  = 100_000
	// A runner reads on while it has fewer untried records ready than this, and keeps fewer bytes of them.
	readAheadRecords = 2048
	readAheadBytes   = 1 << 20
	// maxReads bounds the chunks that are being read for one queue, or wait for its runner.
	maxReads = 4
)

// runner drives one queue on its log's leader, in rounds: gather, plan a batch, commit it, answer.
//
//  1. It alone proposes the queue's batches, one at a time, and it never gives one up while the term lasts.
//     So between rounds the schedule agrees with the queue.
//  2. It waits for nothing but its own log. A partition that is stuck holds up only the goroutine that uses it.
type runner struct {
	*leader
	// queue is guarded by the replica's mu.
	queue           *rules.Queue
	name, id, match string
	receipts        receipts
	troubles        *troubles

	ctx     context.Context
	stop    context.CancelFunc
	stopped chan struct{}

	calls  chan *call
	chunks chan *chunk
	// reads holds a token for each chunk, from before it is read until it is admitted.
	reads chan struct{}
	// changed says that the settings have, and died that a record is dying.
	changed, died signal
	// ready is about how many records a receive would get now.
	ready atomic.Int64

	// Only run's goroutine uses the rest.
	schedule *rules.Schedule
	scanners []*scanner
	waiters  []*call
	pushing  *pushing
	// planned is the metadata whose changes of topics have been planned for.
	planned *meta.Metadata
	// The fields from here on are as of the last refresh.
	settings   *Settings
	metadata   *meta.Metadata
	sequence   uint64
	queueBytes int64
	dying      int
	// refusal, if set, is the answer to every receive.
	refusal error
}

func newRunner(l *leader, q *rules.Queue) *runner {
	s := q.Settings
	r := &runner{
		leader:   l,
		queue:    q,
		name:     s.Name,
		id:       s.ID,
		match:    s.Match,
		receipts: newReceipts(s.Name, s.ID, l.node.Metadata().ClusterID),
		troubles: &troubles{log: l.cfg.Logger.With("queue", s.Name), byPart: map[string]string{}},
		stopped:  make(chan struct{}),
		calls:    make(chan *call, maxCalls),
		chunks:   make(chan *chunk),
		reads:    make(chan struct{}, maxReads),
		changed:  newSignal(),
		died:     newSignal(),
	}
	r.ctx, r.stop = context.WithCancel(l.term)
	return r
}

func (r *runner) currentSettings() *Settings {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.queue.Settings
}

func (r *runner) run() {
	defer close(r.stopped)
	// With current metadata, a topic of the queue that this node does not know is one that has been deleted.
	err := r.troubles.retry(r.ctx, "reach a majority", func() error {
		_, err := r.node.CurrentMetadata(r.ctx)
		return err
	})
	if err != nil {
		return
	}
	r.mu.Lock()
	frozen := r.queue.Freeze()
	r.mu.Unlock()
	r.schedule = rules.NewSchedule(frozen, time.Now())
	r.refresh()
	r.background.Go(r.writeLetters)
	r.background.Go(r.watchRetention)

	alarm := time.NewTimer(0)
	defer alarm.Stop()
	b := new(batch)
	for r.ctx.Err() == nil {
		r.gather(b, alarm.C)
		// A request that began after a change of settings was answered must find that change.
		r.refresh()
		r.plan(b, time.Now())
		if err := r.commit(b); err != nil {
			return
		}
		r.answer(b, time.Now())
		b.reset()
		alarm.Reset(r.idleTime(time.Now()))
	}
}

// gather waits for something to do, and then takes what else has arrived.
func (r *runner) gather(b *batch, alarm <-chan time.Time) {
	select {
	case c := <-r.calls:
		b.add(c)
	case c := <-r.wantedChunks():
		r.admit(b, c)
	case <-alarm:
	case <-r.changed:
	case <-r.metadata.Superseded():
	case <-r.ctx.Done():
	}
	for range maxCalls {
		if b.size() >= maxBatchOps || b.chunks >= maxReads {
			return
		}
		select {
		case c := <-r.calls:
			b.add(c)
		case c := <-r.wantedChunks():
			r.admit(b, c)
		default:
			return
		}
	}
}

// wantedChunks returns nil while the runner has read far enough ahead.
func (r *runner) wantedChunks() <-chan *chunk {
	count, bytes := r.schedule.Fresh()
	if count >= readAheadRecords || bytes >= readAheadBytes || r.full() || r.dying >= rules.MaxDying {
		return nil
	}
	return r.chunks
}

func (r *runner) full() bool { return r.queueBytes+r.schedule.MemoryBytes() >= r.cfg.MemoryBytes }

// handsOut reports whether the queue may lease another record.
func (r *runner) handsOut() bool {
	return !r.settings.Paused && r.refusal == nil && r.dying < rules.MaxDying && r.schedule.CountLeased() < maxLeased
}

// refresh takes note of the replicated state and the metadata, and starts what they call for.
func (r *runner) refresh() {
	r.mu.Lock()
	r.settings = r.queue.Settings
	r.sequence = r.queue.Sequence
	r.queueBytes = r.queue.MemoryBytes()
	r.dying = len(r.queue.Dying)
	lanes := r.queue.Lanes
	r.mu.Unlock()

	for i := len(r.scanners); i < len(lanes); i++ {
		s := newScanner(r, i, lanes[i])
		r.scanners = append(r.scanners, s)
		r.background.Go(s.run)
	}
	r.metadata = r.node.Metadata()
	if _, exists := r.metadata.TopicByID(r.settings.TopicID); !exists && r.refusal == nil {
		r.refusal = problem.New(problem.TopicNotFound,
			"the topic %s of queue %s has been deleted; delete the queue, and create it again for a new topic", r.settings.Topic, r.name)
		r.troubles.set("a deleted topic", r.refusal.Error())
	}
	r.followPush()
}

// limitReached says which of its bounds holds the queue up, if one does.
func (r *runner) limitReached() string {
	switch {
	case r.dying >= rules.MaxDying:
		return fmt.Sprintf("%d dead letters wait to be written, so the queue hands out no more until they are", r.dying)
	case r.schedule.CountLeased() >= maxLeased:
		return fmt.Sprintf("workers have the limit of %d records, so the queue hands out no more until some are settled", maxLeased)
	case r.full():
		return "the queue's memory is full of records that are delayed or wait for their key, so it reads no further until some are done"
	}
	return ""
}

// idleTime returns how long the runner may sleep if nothing arrives.
func (r *runner) idleTime(now time.Time) time.Duration {
	// The wall clock may be set meanwhile, so a sleep for it is short.
	const longestForWallClock = time.Second
	idle := time.Hour
	if lapse := r.schedule.NextLapse(); !lapse.IsZero() {
		idle = min(idle, lapse.Sub(now))
	}
	anyReady := r.schedule.CountReady(now.UnixMilli(), 1) > 0
	due := r.schedule.NextDue()
	for _, c := range r.waiters {
		idle = min(idle, c.deadline.Sub(now))
		switch {
		case c.limit == 0 || !r.handsOut():
		case anyReady && r.mayServe(c, now):
			return 0
		case due.After(now):
			idle = min(idle, due.Sub(now), longestForWallClock)
		}
	}
	return idle
}

// hasRead reports whether each lane has been admitted up to its offset in ends.
func (r *runner) hasRead(ends []record.Offset) bool {
	for i, end := range ends {
		if i >= len(r.scanners) || max(r.scanners[i].admitted, r.scanners[i].expired) < end {
			return false
		}
	}
	return true
}

// restart puts a new runner in this one's place.
func (r *runner) restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runners[r.name] == r {
		r.replaceRunner(r.queue)
	}
}
