package groups

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

var seeds = flag.Int("seeds", 15, "how many seeds each simulation runs")

// Workers talk to a real state machine over a network that loses, delays and repeats, while the
// server restarts from snapshots. Replay one run with -run 'TestSimulation/NAME/SEED$'.
func TestSimulation(t *testing.T) {
	for _, mode := range []simMode{
		{name: "graceful", exactlyOnce: true},
		{name: "at_least_once", faults: true, resets: true},
		{name: "pipeline", faults: true, transactional: true, exactlyOnce: true},
		{name: "pipeline_with_resets", faults: true, transactional: true, resets: true},
	} {
		t.Run(mode.name, func(t *testing.T) {
			met, ran := map[problem.Code]int{}, 0
			for seed := range *seeds {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { ran++; newSim(t, mode, uint64(seed), met).run() })
			}
			if !mode.faults || ran < 15 {
				return
			}
			want := []problem.Code{problem.Fenced, problem.MemberExpired, problem.MemberReplaced}
			if mode.transactional {
				want = append(want, problem.AlreadyCommitted)
			}
			for _, code := range want {
				if met[code] == 0 {
					t.Errorf("no worker ever met %s, so the faults are too mild", code)
				}
			}
		})
	}
}

type simMode struct {
	name string
	// faults adds crashes, pauses and takeovers to the bad network and the restarts.
	faults, resets, transactional, exactlyOnce bool
}

const (
	simGroup   = "g"
	stormLasts = 40 * time.Second
	calmLasts  = 60 * time.Second
)

type event struct {
	at time.Time
	do func()
}

type sim struct {
	simMode
	t      *testing.T
	rand   *rand.Rand
	now    time.Time
	events []event
	calm   bool
	met    map[problem.Code]int

	leader, follower *state
	term             int
	topics           []*simTopic
	workers          []*worker
	// rolled is the index of the last transaction whose output was written.
	rolled uint64
	// usedSession is the newest session of each name that the server has accepted a cursor of.
	usedSession map[string]uint64
	// tenures says, for each cursor handed out, in which tenure it read each partition.
	tenures map[string]map[*simPartition]int
}

type simTopic struct {
	id         meta.TopicID
	partitions []*simPartition
}

// simPartition is the trivial model that the state machine is checked against.
type simPartition struct {
	partitionID
	// handled counts, for each record, how often it was processed or came out of the pipeline.
	handled []int
	// done is false for a record until it is handled, and again after a reset to before it.
	done      []bool
	committed record.Offset
	// tenure rises whenever the owner changes, and at a reset.
	tenure int
	owner  string
}

func (p *simPartition) end() record.Offset { return record.Offset(len(p.handled)) }

func newSim(t *testing.T, mode simMode, seed uint64, met map[problem.Code]int) *sim {
	s := &sim{simMode: mode, t: t, rand: rand.New(rand.NewPCG(seed, 4)), now: time.UnixMilli(1_800_000_000_000), met: met,
		leader: newState(), follower: newState(), usedSession: map[string]uint64{}, tenures: map[string]map[*simPartition]int{}}
	for _, id := range []meta.TopicID{"a", "b"} {
		topic := &simTopic{id: id}
		for range 1 + s.rand.IntN(4) {
			topic.grow()
		}
		s.topics = append(s.topics, topic)
	}
	return s
}

func (t *simTopic) grow() {
	t.partitions = append(t.partitions, &simPartition{partitionID: partitionID{t.id, len(t.partitions)}})
}

func (t *simTopic) ref() topicRef { return topicRef{t.id, string(t.id), len(t.partitions)} }

func (s *sim) partitions() []*simPartition {
	return slices.Concat(s.topics[0].partitions, s.topics[1].partitions)
}

func (s *sim) partition(id meta.TopicID, index int) *simPartition {
	return s.topics[id[0]-'a'].partitions[index]
}

func pick[T any](s *sim, from []T) T { return from[s.rand.IntN(len(from))] }

func (s *sim) upTo(d time.Duration) time.Duration { return time.Duration(s.rand.Int64N(int64(d))) }

func (s *sim) after(d time.Duration, do func()) {
	e := event{s.now.Add(d), do}
	at, _ := slices.BinarySearchFunc(s.events, e, func(a, b event) int { return a.at.Compare(b.at) })
	s.events = slices.Insert(s.events, at, e)
}

// storm repeats do at random intervals until the calm.
func (s *sim) storm(mean time.Duration, do func()) {
	s.after(s.upTo(2*mean), func() {
		if !s.calm {
			do()
			s.storm(mean, do)
		}
	})
}

// send delivers a message once, late, twice or never.
func (s *sim) send(deliver func()) {
	luck := s.rand.IntN(100)
	switch {
	case s.calm || luck >= 15:
	case luck < 5:
		return
	case luck < 10:
		s.after(s.upTo(3*time.Second), deliver)
		return
	default:
		s.after(s.upTo(3*time.Second), deliver)
	}
	s.after(s.upTo(20*time.Millisecond), deliver)
}

func (s *sim) run() {
	s.hire()
	s.sweep()
	s.storm(40*time.Millisecond, func() {
		p := pick(s, s.partitions())
		p.handled, p.done = append(p.handled, 0), append(p.done, false)
	})
	s.storm(15*time.Second, func() { pick(s, s.topics).grow() })
	s.storm(5*time.Second, s.restart)
	s.storm(2*time.Second, s.hire)
	s.storm(3*time.Second, func() { pick(s, s.workers).leaving = true })
	if s.faults {
		s.storm(6*time.Second, func() { pick(s, s.workers).stopped = true })
		s.storm(2*time.Second, func() { pick(s, s.workers).pausedUntil = s.now.Add(s.upTo(6 * time.Second)) })
		s.storm(4*time.Second, func() { old := pick(s, s.workers); s.start(old.name, old.topics) })
	}
	if s.resets {
		s.storm(5*time.Second, s.reset)
	}
	s.after(stormLasts, func() { s.calm = true; s.start("last", s.topics) })

	for deadline := s.now.Add(stormLasts + calmLasts); !s.calm || !s.finished(); {
		next := s.events[0]
		s.events, s.now = s.events[1:], next.at
		if next.do(); s.now.After(deadline) {
			s.t.Fatalf("stuck: %+v", s.leader.groups[simGroup].describe(s.now))
		}
	}
	s.restart()
	for _, p := range s.partitions() {
		for offset, n := range p.handled {
			if s.exactlyOnce && n != 1 {
				s.t.Fatalf("record %d of %v was handled %d times", offset, p.partitionID, n)
			}
		}
	}
}

func (s *sim) finished() bool {
	g := s.leader.groups[simGroup]
	return g != nil && len(g.moving) == 0 && len(s.leader.ledger.unfinished) == 0 &&
		!slices.ContainsFunc(s.partitions(), func(p *simPartition) bool { return p.committed < p.end() })
}

func (s *sim) restart() {
	snapshot := s.leader.snapshot()
	if !slices.Equal(snapshot, s.follower.snapshot()) {
		s.t.Fatal("the leader and a follower that applied every entry have different states")
	}
	restored, err := restore(snapshot)
	if err != nil {
		s.t.Fatal(err)
	}
	if restored.bytes != s.follower.bytes || restored.members != s.follower.members {
		s.t.Fatalf("counted %d bytes and %d members, but there are %d and %d", s.follower.bytes, s.follower.members, restored.bytes, restored.members)
	}
	s.leader = restored
	s.leader.beginLeading(s.now)
	s.term++
}

func (s *sim) reset() {
	t := pick(s, s.topics)
	p := pick(s, t.partitions)
	to := max(p.end()-record.Offset(s.rand.IntN(30)), 0)
	s.rollForward()
	p.tenure++
	p.committed = to
	for offset := range p.done {
		p.done[offset] = record.Offset(offset) < to
	}
	if _, err := s.apply(&reset{simGroup, []position{{Topic: t.ref(), Index: p.index, Offset: to}}}, nil); err != nil {
		s.t.Fatal(err)
	}
}

// apply runs cmd through its stored form on both replicas, and checks what it did. cur is the cursor that cmd carries.
func (s *sim) apply(cmd command, cur *cursor) (any, error) {
	entry, index := encodeEntry(cmd, s.now.UnixMilli()), s.leader.index+1
	var out outcome
	for _, replica := range []*state{s.follower, s.leader} {
		decoded, atMs, err := decodeEntry(entry)
		if err != nil {
			s.t.Fatal(err)
		}
		out = replica.apply(index, atMs, decoded)
	}
	_, isTransaction := cmd.(*transact)
	for _, p := range s.partitions() {
		real := s.leader.groups[simGroup].partition(p.topic, p.index)
		if real == nil {
			continue
		}
		if real.offset != p.committed {
			s.checkCommit(p, real.offset, cur, out.err, isTransaction)
		}
		owner := ""
		if real.owner != nil {
			owner = real.owner.name
		}
		if owner != p.owner {
			p.owner = owner
			p.tenure++
		}
	}
	if a, _ := out.value.(*accepted); cur != nil && out.err == nil && (a == nil || !a.duplicate) {
		s.usedSession[cur.member] = max(s.usedSession[cur.member], cur.session)
	}
	return out.value, out.err
}

func (s *sim) checkCommit(p *simPartition, to record.Offset, cur *cursor, err error, isTransaction bool) {
	switch {
	case cur == nil || err != nil || to < p.committed:
		s.t.Fatalf("%v went from %d to %d, by cursor %+v with error %v", p.partitionID, p.committed, to, cur, err)
	case s.tenures[cur.String()][p] != p.tenure || cur.session < s.usedSession[cur.member]:
		s.t.Fatalf("two owners: %s committed %v at %d with a stale cursor, while %s owns it", cur.member, p.partitionID, to, p.owner)
	}
	for offset := p.committed; offset < to; offset++ {
		if !p.done[offset] && (!isTransaction || !s.pending(p, offset)) {
			s.t.Fatalf("record %d of %v was skipped", offset, p.partitionID)
		}
	}
	p.committed = to
}
