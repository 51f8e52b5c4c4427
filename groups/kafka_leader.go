package groups

import (
	"context"
	"time"

	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/internal/pause"
	"github.com/brocklog/brock/internal/problem"
)

// liveGroup drives the rounds of one group's Kafka members. Only the leader has it, under the coordinator's mu.
// It exists while the group has such members, offered ids, or a generation that is yet to be stored.
type liveGroup struct {
	*classic.Group
	name  string
	timer *time.Timer
	// saved is nil unless a generation is being stored, and is closed once the group has been told how that went.
	saved chan struct{}
	// members and bytes are what the group counts towards the leader's totals.
	members, bytes int
}

// resumeKafkaGroups goes on from the stored generations. The caller holds mu.
func (l *leader) resumeKafkaGroups() {
	for name, g := range l.state.groups {
		if len(g.generation().Members) > 0 {
			l.settle(l.liveGroup(name))
		}
	}
}

// stopKafkaGroups follows the end of the term, which has ended their waiting requests. The caller holds mu.
func (l *leader) stopKafkaGroups() {
	for _, g := range l.live {
		if g.timer != nil {
			g.timer.Stop()
		}
	}
	l.kafkaMembers.Store(0)
}

// liveGroup returns the group of that name. One that it has to make is kept only by settle. The caller holds mu.
func (l *leader) liveGroup(name string) *liveGroup {
	if g := l.live[name]; g != nil {
		return g
	}
	return &liveGroup{Group: classic.New(l.state.groups[name].generation(), time.Now()), name: name}
}

// stepGroup makes one call that may change a group, and starts what that has made necessary.
func (l *leader) stepGroup(name string, step func(g *liveGroup, now time.Time) error) error {
	return l.locked(func(*state) error {
		g := l.liveGroup(name)
		err := step(g, time.Now())
		l.settle(g)
		return err
	})
}

// settle does the duties that package classic asks for after a call. The caller holds mu, during the term.
func (l *leader) settle(g *liveGroup) {
	members, bytes := g.Size()
	l.kafkaMembers.Add(int64(members - g.members))
	l.liveBytes += bytes - g.bytes
	g.members = members
	g.bytes = bytes

	if g.saved == nil {
		if save := g.NextSave(); save != nil {
			saved := make(chan struct{})
			g.saved = saved
			l.background.Go(func() { l.store(g, save, saved) })
		}
	}
	if g.timer != nil {
		g.timer.Stop()
	}
	if deadline, needed := g.Deadline(); needed {
		g.timer = time.AfterFunc(time.Until(deadline), func() { l.tick(g.name) })
	}
	if members > 0 || g.saved != nil {
		l.live[g.name] = g
	} else if l.live[g.name] != nil {
		delete(l.live, g.name)
		l.wakeSweeper() // The group may have an expiry now.
	}
}

func (l *leader) tick(name string) {
	// The only error is that the term has ended.
	_ = l.stepGroup(name, func(g *liveGroup, now time.Time) error {
		g.Tick(now)
		return nil
	})
}

// store proposes one generation, and tells the group how that went.
func (l *leader) store(g *liveGroup, save *classic.Save, saved chan struct{}) {
	defer close(saved)
	_, err := l.propose(l.term, &saveGeneration{g.name, save.Generation})
	if err != nil {
		l.warn("cannot store the members of a Kafka group", err)
		// The group, or its members, will try again at once.
		pause.For(l.term, maxRetryPause)
	}
	_ = l.stepGroup(g.name, func(g *liveGroup, now time.Time) error {
		g.saved = nil
		save.Done(now, err)
		return nil
	})
}

// checkNoLiveMembers is checkNoKafkaMembers for a first round too, which is not stored yet. The caller holds mu.
func (l *leader) checkNoLiveMembers(name string) error {
	if g := l.live[name]; g != nil && g.State() != classic.Empty {
		return errKafkaMembers(name)
	}
	return nil
}

// reply carries the answer that a group gives under mu to the request that waits for it.
type reply[T any] chan replied[T]

type replied[T any] struct {
	value T
	err   error
}

func newReply[T any]() reply[T] { return make(reply[T], 1) }

func (r reply[T]) send(value T, err error) { r <- replied[T]{value, err} }

// await ends with ctx or the term. A member whose request is given up stays in the round, as it would if its answer were lost.
func (r reply[T]) await(ctx context.Context, l *leader) (T, error) {
	select {
	case got := <-r:
		return got.value, l.confirm(context.WithoutCancel(ctx), got.err)
	case <-l.term.Done():
	case <-ctx.Done():
	}
	return *new(T), classic.NotCoordinator
}

var errLiveGroupsFull = problem.New(problem.Overloaded,
	"the Kafka members of the groups that share this group's log have brought %d MiB of metadata; stop those that are not needed", maxStateBytes>>20)

func (l *leader) kafkaJoin(ctx context.Context, name string, j classic.Join) (classic.Joined, error) {
	var newGroup, newMember bool
	err := l.locked(func(s *state) error {
		newGroup = s.groups[name] == nil && l.live[name] == nil
		newMember = !l.liveGroup(name).Knows(j.ID, j.InstanceID)
		return nil
	})
	if err != nil {
		return classic.Joined{}, err
	}
	if err := l.all.checkRoom(newGroup, newMember); err != nil {
		return classic.Joined{}, err
	}
	answer := newReply[classic.Joined]()
	err = l.stepGroup(name, func(g *liveGroup, now time.Time) error {
		// One kind of member.
		if l.state.groups[name].hasOwnMembers() {
			return classic.InconsistentProtocol
		}
		// Members that are in must be able to finish their rounds, so they may go further.
		limit := 2 * maxStateBytes
		if newMember {
			limit = maxStateBytes
		}
		if l.liveBytes+min(j.SizeBytes(), classic.MaxGroupBytes) > limit {
			return errLiveGroupsFull
		}
		g.Join(now, j, answer.send)
		return nil
	})
	if err != nil {
		return classic.Joined{}, l.confirm(context.WithoutCancel(ctx), err)
	}
	return answer.await(ctx, l)
}

func (l *leader) kafkaSync(ctx context.Context, name string, s classic.Sync) (classic.Synced, error) {
	answer := newReply[classic.Synced]()
	err := l.stepGroup(name, func(g *liveGroup, now time.Time) error {
		g.Sync(now, s, answer.send)
		return nil
	})
	if err != nil {
		return classic.Synced{}, err
	}
	return answer.await(ctx, l)
}

func (l *leader) kafkaHeartbeat(ctx context.Context, name string, who classic.Identity) error {
	err := l.locked(func(*state) error { return l.liveGroup(name).Heartbeat(time.Now(), who) })
	return l.confirm(ctx, err)
}

// kafkaLeave waits until a group that it has emptied is stored so. What the client does next then finds it empty.
func (l *leader) kafkaLeave(ctx context.Context, name string, leavers []classic.Identity) (errs []error, err error) {
	err = l.stepGroup(name, func(g *liveGroup, now time.Time) error {
		errs = g.Leave(now, leavers)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// The save that was under way may be an earlier one.
	for range 2 {
		l.awaitSave(ctx, name)
	}
	return errs, l.confirm(ctx, nil)
}

// awaitSave waits for the generation that is being stored, if one is.
func (l *leader) awaitSave(ctx context.Context, name string) {
	l.mu.Lock()
	var saved chan struct{}
	if g := l.live[name]; g != nil {
		saved = g.saved
	}
	l.mu.Unlock()
	if saved == nil {
		return
	}
	select {
	case <-saved:
	case <-ctx.Done():
	}
}

// expiryDue returns the entry that forgets g if its time has come. Otherwise it returns the earlier of next and that time.
// The caller holds mu.
func (l *leader) expiryDue(g *group, now, next time.Time) (command, time.Time) {
	at, expires := g.kafkaExpiry()
	switch {
	case !expires || l.live[g.name] != nil:
		return nil, next
	case !at.After(now):
		return &expireGroup{g.name, g.kafka.lastUsedMs}, next
	case at.Before(next):
		return nil, at
	}
	return nil, next
}
