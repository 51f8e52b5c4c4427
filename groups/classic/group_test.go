package classic

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// world is a group, its clients and its store. Each client's last answer is kept as text.
type world struct {
	t       *testing.T
	now     time.Time
	group   *Group
	stored  Generation
	clients map[string]*client
	ids     int
	// diskErr fails every save, and held keeps them from being done.
	diskErr error
	held    bool
}

type client struct {
	Identity
	joined  Joined
	waiting bool
	answer  string
}

var refusalNames = map[error]string{
	IllegalGeneration: "illegal", InconsistentProtocol: "inconsistent", UnknownMember: "unknown", RebalanceInProgress: "rebalance",
	MemberIDRequired: "id", FencedInstance: "fenced", GroupTooLarge: "large", nil: "ok", errDisk: "disk",
}

var errDisk = errors.New("disk")

func newWorld(t *testing.T) *world {
	now := time.Unix(1000, 0)
	return &world{t: t, now: now, group: New(Generation{}, now), clients: map[string]*client{}}
}

// client takes a name such as "a", or "a@x" for a process of the static instance x.
func (w *world) client(name string) *client {
	if w.clients[name] == nil {
		_, instance, _ := strings.Cut(name, "@")
		w.clients[name] = &client{Identity: Identity{InstanceID: instance, Generation: -1}}
	}
	return w.clients[name]
}

// join takes protocols such as "range" or "range=metadata".
func (w *world) join(c *client, takesIDFirst bool, protocols []string) {
	w.ids++
	j := Join{ProtocolType: "consumer", NewID: fmt.Sprint("id", w.ids), TakesIDFirst: takesIDFirst, CanSkipAssignment: true}
	j.Member = Member{ID: c.MemberID, InstanceID: c.InstanceID, SessionTimeout: 10 * time.Second, RebalanceTimeout: 30 * time.Second}
	if len(protocols) == 0 {
		protocols = []string{"range"}
	}
	for _, p := range protocols {
		name, metadata, _ := strings.Cut(p, "=")
		if metadata == "huge" {
			metadata = strings.Repeat("x", MaxGroupBytes/2)
		}
		j.Protocols = append(j.Protocols, Protocol{name, []byte(metadata)})
	}
	c.waiting, c.answer = true, "waits"
	w.group.Join(w.now, j, func(got Joined, err error) {
		c.waiting, c.answer = false, refusalNames[err]
		switch {
		case errors.Is(err, MemberIDRequired):
			c.MemberID = got.MemberID
		case errors.Is(err, UnknownMember):
			c.MemberID = ""
		case err == nil:
			c.MemberID, c.Generation, c.joined = got.MemberID, got.Number, got
			c.answer = fmt.Sprintf("%d/%s/%d", got.Number, got.Protocol, len(got.Members))
			if got.SkipAssignment {
				c.answer += "/skip"
			}
		}
	})
}

// sync assigns each member the generation and its place in it.
func (w *world) sync(c *client) {
	s := Sync{Identity: c.Identity, Assignments: map[string][]byte{}}
	for i, m := range c.joined.Members {
		s.Assignments[m.ID] = fmt.Appendf(nil, "%d.%d", c.Generation, i)
	}
	c.waiting, c.answer = true, "waits"
	w.group.Sync(w.now, s, func(got Synced, err error) {
		c.waiting, c.answer = false, refusalNames[err]
		if err != nil {
			return
		}
		c.answer = string(got.Assignment)
		if !slices.ContainsFunc(w.stored.Members, func(m Member) bool { return m.ID == c.MemberID && string(m.Assignment) == c.answer }) {
			w.t.Fatalf("%s was given %q, which is not stored", c.MemberID, c.answer)
		}
	})
}

func (w *world) save() {
	if w.held {
		return
	}
	if save := w.group.NextSave(); save != nil {
		if w.diskErr == nil {
			w.stored = save.Generation
		}
		save.Done(w.now, w.diskErr)
	}
}

// pass ticks only when the group has asked for it.
func (w *world) pass(d time.Duration) {
	end := w.now.Add(d)
	for ticks := 0; ; ticks++ {
		at, needed := w.group.Deadline()
		if !needed || at.After(end) {
			break
		}
		if ticks > 1000 {
			w.t.Fatal("a deadline does not move")
		}
		if at.After(w.now) {
			w.now = at
		}
		w.group.Tick(w.now)
		w.save()
	}
	w.now = end
}

func (w *world) failover() {
	w.group = New(w.stored, w.now)
	for _, c := range w.clients {
		c.waiting = false
	}
}

// run takes steps such as "join a range -> waits", and compares what follows the arrow with the step's result.
func (w *world) run(script string) {
	for step := range strings.SplitSeq(script, ";") {
		command, want, _ := strings.Cut(step, "->")
		got := w.step(append(strings.Fields(command), ""))
		if want = strings.TrimSpace(want); want != "" && got != want {
			w.t.Fatalf("%s: got %s", strings.TrimSpace(step), got)
		}
	}
}

func (w *world) step(words []string) string {
	c := w.client(words[1])
	switch words[0] {
	case "join", "ask":
		w.join(c, words[0] == "ask", words[2:len(words)-1])
	case "sync":
		w.sync(c)
	case "beat":
		return refusalNames[w.group.Heartbeat(w.now, c.Identity)]
	case "commit":
		return refusalNames[w.group.CheckCommit(w.now, c.Identity)]
	case "leave":
		c.answer = refusalNames[w.group.Leave(w.now, []Identity{c.Identity})[0]]
	case "pass":
		d, _ := time.ParseDuration(words[1])
		w.pass(d)
	case "failover":
		w.failover()
	case "disk":
		w.held = words[1] == "slow"
		w.diskErr = map[string]error{"fails": errDisk}[words[1]]
	case "state":
		return fmt.Sprintf("%s/%d", w.group.State(), len(w.group.members))
	case "stored":
		return fmt.Sprintf("%d/%d", w.stored.Number, len(w.stored.Members))
	case "see":
	default:
		w.t.Fatalf("no step %s", words[0])
	}
	w.save()
	return c.answer
}

func TestScenarios(t *testing.T) {
	const (
		pair   = "join a; join b; pass 1s; sync b -> waits; sync a -> 1.0; see b -> 1.1; "
		static = "join a@x; join b@y; pass 1s; sync a@x; sync b@y; "
	)
	for name, script := range map[string]string{
		"an id comes first":                 "ask a -> id; state -> Empty/0; ask a -> waits; pass 1s; see a -> 1/range/1",
		"an id that is not used lapses":     "ask a -> id; pass 11s; ask a -> unknown",
		"a newcomer begins a round":         pair + "join c -> waits; beat a -> rebalance; commit a -> ok; join a; join b -> 2/range/0; see a -> 2/range/3; commit a -> rebalance; beat a -> ok",
		"a lost answer needs no round":      pair + "join b -> 1/range/0; sync b -> 1.1; state -> Stable/2",
		"new metadata needs a round":        pair + "join b range=revoked -> waits; beat a -> rebalance",
		"the leader can ask for a round":    pair + "join a -> waits; beat b -> rebalance",
		"most members win the vote":         "join a x y; join b y x; join c z y x; pass 1s; see a -> 1/y/3; join d z -> inconsistent",
		"a lone member may change protocol": "join a x; pass 1s; sync a; join a y -> 2/y/1",
		"silence ends a session":            pair + "pass 6s; beat a; pass 6s; beat b -> unknown; beat a -> rebalance; join a -> 2/range/1",
		"a member that never joins goes":    pair + "join a; pass 9s; beat b; pass 9s; beat b; pass 9s; beat b; see a -> waits; pass 4s; see a -> 2/range/1",
		"a leader that never assigns goes":  "join a; join b; pass 1s; sync b; pass 9s; beat a; pass 9s; beat a; pass 9s; beat a; pass 4s; see b -> rebalance; beat a -> unknown",
		"only members commit":               "commit z -> ok; " + pair + "commit z -> unknown; leave a; leave b; commit z -> ok; stored -> 2/0",
		"a failover needs no round":         pair + "pass 9s; failover; pass 9s; beat a -> ok; commit b -> ok; sync b -> 1.1",
		"an unfinished round is lost":       pair + "join a; join b -> 2/range/0; failover; sync b -> illegal; join b -> 1/range/0",
		"an assignment waits for the disk":  "join a; pass 1s; disk slow; sync a -> waits; disk ok; see a -> 1.0",
		"a failed save begins a round":      "join a; pass 1s; disk fails; sync a -> disk; disk ok; join a -> 2/range/1",
		"an empty group is saved at last":   pair + "disk fails; leave a; leave b; stored -> 1/2; disk ok; stored -> 2/0",
		"a static restart needs no round":   static + "join c@y -> 1/range/0; sync c@y -> 1.1; beat b@y -> fenced; beat a@x -> ok",
		"a static leader does not assign":   static + "join c@x -> 1/range/2/skip; sync c@x -> 1.0",
		"a new static id outlives failover": static + "join n; join c@y -> waits; join a@x; see c@y -> 2/range/0; failover; beat b@y -> fenced; beat c@y -> illegal",
		"an operator removes an instance":   static + "leave op@y -> ok; beat b@y -> unknown",
		"metadata is bounded":               "join a range=huge -> waits; join b range=huge -> large",
	} {
		t.Run(name, func(t *testing.T) { newWorld(t).run(script) })
	}
}

// Whatever has happened, members that follow the protocol end in one stable generation.
func TestGroupsSettleAfterRandomSteps(t *testing.T) {
	names := []string{"a", "b", "c@x", "d@y"}
	for seed := range uint64(500) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		for range 60 {
			name := names[random.IntN(len(names))]
			steps := []string{"pass 400ms", "pass 6s", "failover", "disk slow", "disk fails", "disk ok", "disk ok"}
			if c := w.client(name); !c.waiting {
				steps = append(steps, "join "+name, "join "+name, "ask "+name+" range=2", "sync "+name, "sync "+name, "leave "+name, "beat "+name)
				if random.IntN(10) == 0 {
					delete(w.clients, name) // The process restarts.
				}
			}
			w.run(steps[random.IntN(len(steps))])
		}
		w.run("disk ok")
		for range 200 {
			for _, name := range names {
				w.followProtocol(name)
			}
			w.run("pass 1s")
		}
		w.run("state -> Stable/4")
		for _, name := range names {
			w.run("beat " + name + " -> ok")
		}
	}
}

func (w *world) followProtocol(name string) {
	c := w.client(name)
	if c.waiting {
		return
	}
	switch w.step([]string{"beat", name, ""}) {
	case "ok":
		w.run("sync " + name)
	case "fenced":
		delete(w.clients, name)
	default:
		w.run("join " + name)
	}
}

func FuzzConsumerBytes(f *testing.F) {
	f.Add([]byte("\x00\x01\x00\x00\x00\x01\x00\x01t\x7f\xff\xff\xff\x00\x00\x00\x07"))
	f.Fuzz(func(t *testing.T, b []byte) {
		items := 0
		for range AssignedPartitions(b) {
			items++
		}
		for range SubscribedTopics(b) {
			items++
		}
		if items > len(b) {
			t.Fatalf("%d items from %d bytes", items, len(b))
		}
	})
}
