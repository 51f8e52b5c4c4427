package queues

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/pause"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

const (
	// retentionInterval is how often a queue that holds records looks whether retention has taken any.
	retentionInterval = 10 * time.Second
	// describeTimeout is how long the counts wait for a partition. They go by what has been read of one that is silent.
	describeTimeout = time.Second
)

// Settings are what a user chooses about a queue.
type Settings = rules.Settings

// State is a queue and its counts.
type State struct {
	*Settings
	// Waiting, Leased and Delayed add up to the records that are not finished. Dead counts the letters that a redrive would take.
	Waiting, Leased, Delayed, Dead int64
	rules.Totals
	// Oldest is for how long the oldest record that is ready or leased has been so.
	Oldest      time.Duration
	MemoryBytes int64
	// LastError says what holds the queue up, or is "".
	LastError string
}

func (l *leader) describe(ctx context.Context, t *Target) (*State, error) {
	r, err := l.runner(ctx, *t)
	if err != nil {
		return nil, err
	}
	state, err := r.describe(ctx)
	if err != nil {
		return nil, err
	}
	return state, l.log.Confirm(ctx)
}

// describe first has the records expire that retention has taken.
func (r *runner) describe(ctx context.Context) (*State, error) {
	starts, ends := r.laneBounds(ctx)
	state := new(State)
	c := &call{starts: starts, inspect: func(now time.Time) { *state = r.count(ends, now) }}
	if err := r.do(ctx, c); err != nil {
		return nil, err
	}
	return state, nil
}

// laneBounds asks the lanes' partitions. It gives zeros for one that does not answer, and no start where that changes nothing.
func (r *runner) laneBounds(ctx context.Context) (starts, ends []record.Offset) {
	r.mu.Lock()
	lanes := r.queue.Lanes
	r.mu.Unlock()
	var partitions []meta.Partition
	var places []int
	for i, lane := range lanes {
		if p, err := partitionOf(r.node, lane.Partition); err == nil {
			partitions = append(partitions, p)
			places = append(places, i)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	states := r.node.Describe(ctx, partitions)

	starts = make([]record.Offset, len(lanes))
	ends = make([]record.Offset, len(lanes))
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, state := range states {
		place := places[i]
		ends[place] = state.End
		if lanes[place].HasWork() || lanes[place].Next < state.Start {
			starts[place] = state.Start
		}
	}
	return starts, ends
}

// count runs on the runner's goroutine.
func (r *runner) count(ends []record.Offset, now time.Time) State {
	s := State{
		Settings:    r.settings,
		Leased:      int64(r.schedule.CountLeased()),
		Delayed:     int64(r.schedule.CountDelayed(now.UnixMilli())),
		Oldest:      r.schedule.Oldest(now.UnixMilli()),
		MemoryBytes: r.queueBytes + r.schedule.MemoryBytes(),
		LastError:   cmp.Or(r.settings.PauseReason, r.troubles.first(), r.limitReached()),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	unfinished := r.queue.Open()
	for i, end := range ends {
		if scanner := r.scanners[i]; !scanner.letters {
			unfinished += int64(max(0, max(end, scanner.admitted)-scanner.state.Next))
		}
	}
	s.Waiting = max(0, unfinished-s.Leased-s.Delayed)
	s.Dead = r.queue.Dead()
	s.Totals = r.queue.Totals
	if r.refusal != nil { // Records that were leased when the topic was deleted have come back since.
		s.Expired += s.Waiting + s.Delayed
		s.Waiting = 0
		s.Delayed = 0
	}
	return s
}

// watchRetention frees the keys and the memory that expired records hold, also when nobody asks for the counts.
func (r *runner) watchRetention() {
	for r.ctx.Err() == nil {
		pause.For(r.ctx, retentionInterval)
		r.mu.Lock()
		holdsRecords := slices.ContainsFunc(r.queue.Lanes, (*rules.Lane).HasWork)
		r.mu.Unlock()
		if holdsRecords {
			_, _ = r.describe(r.ctx) // The next look makes up for a failure.
		}
	}
}

// Stats describes the queues that the node leads, for metrics. It leaves out one that does not answer before ctx ends.
func Stats(ctx context.Context, node *cluster.Node) []State {
	var runners []*runner
	for _, service := range node.Services(meta.Queues) {
		l, err := service.(*replica).leading()
		if err != nil {
			continue
		}
		l.mu.Lock()
		for _, r := range l.runners {
			runners = append(runners, r)
		}
		l.mu.Unlock()
	}
	states, _ := describeEach(runners, func(r *runner) (*State, error) { return r.describe(ctx) })
	return states
}
