package replica

import (
	"fmt"
	"runtime"
	"time"

	"github.com/brocklog/brock/cluster/meta"
)

// loop drives all of a node's replicas. Its fields, beyond shared, belong to its one goroutine.
// What arrives during one sync goes into the next, so the busier the node, the more each sync carries.
type loop struct {
	*shared
	// queued replicas may have work for the next pass. awake ones are ticked.
	queued []*Replica
	awake  map[*Replica]struct{}

	proposing proposing
	round     round
	outbox    outbox
	meters    meters
	room      roomLog

	// reconciled is the metadata that the replicas were last made to agree with.
	reconciled *meta.Metadata
	// reconcileAgain asks for that to be done again, though the metadata is the same.
	reconcileAgain bool
	// unsettled logs are looked at after every change of the metadata, whatever it touched.
	unsettled map[meta.LogName]bool
	// premature holds messages for replicas that this node's metadata does not name yet.
	premature []envelope

	// failure ends the loop.
	failure error
}

func newLoop(s *shared) *loop {
	return &loop{
		shared:    s,
		awake:     map[*Replica]struct{}{},
		unsettled: map[meta.LogName]bool{},
		round:     round{nextSync: new(Interval)},
		outbox:    outbox{shared: s, parcels: map[parcelKey]*parcel{}},
		meters:    newMeters(),
	}
}

func (l *loop) run() {
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	var taken mail
	for l.failure == nil && l.ctx.Err() == nil {
		if len(l.queued) > 0 || l.reconciled != l.Metadata.Load() {
			l.inbox.wake.Raise()
		}
		select {
		case <-l.inbox.wake:
		case <-ticker.C:
			l.tick()
		case <-l.ctx.Done():
		}
		if worthLingering(&taken) {
			l.linger()
		}
		taken = l.inbox.take(taken)
		for _, call := range taken.calls {
			call()
		}
		l.reconcile()
		for _, e := range taken.messages {
			l.receive(e)
		}
		l.proposeAll(taken.submissions)
		l.pass()
	}
	l.end()
}

// worthLingering reports whether several writers are at work, and their last commit was too small to be worth its sync.
func worthLingering(last *mail) bool {
	const enoughBytes = 64 << 10
	return len(last.submissions) > 1 && last.submissionBytes < enoughBytes
}

// linger answers the last commit's writes, and lets the requests that are ready to run join the next.
// It never sleeps, so it costs time only when the processors are busy, which is when fewer syncs pay.
func (l *loop) linger() {
	const maxYields = 8
	l.pass()
	before := -1
	for range maxYields {
		waiting := l.inbox.waitingSubmissions()
		if waiting == before {
			return
		}
		before = waiting
		runtime.Gosched()
	}
}

func (l *loop) end() {
	for _, p := range l.inbox.close().submissions {
		for i := range p.writes {
			p.writes[i].fail(ErrClosed)
		}
	}
	for _, r := range l.replicas.all() {
		l.retire(r)
	}
	if l.failure != nil && l.ctx.Err() == nil {
		l.Fail(fmt.Errorf("stopping, so that nothing is acknowledged that may not be on disk: %w", l.failure))
	}
}

// stopOn ends the loop if err is not nil.
func (l *loop) stopOn(err error) {
	if l.failure == nil {
		l.failure = err
	}
}

// enqueue has the next pass ask Raft whether r has work.
func (l *loop) enqueue(r *Replica) {
	if !r.queued {
		r.queued = true
		l.queued = append(l.queued, r)
	}
}

// wake enqueues r, and has it ticked until it is idle again.
func (l *loop) wake(r *Replica) {
	if r.raft == nil || r.closed {
		return
	}
	l.awake[r] = struct{}{}
	l.enqueue(r)
}
