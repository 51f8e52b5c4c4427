package chaos

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/workload"
)

type trait uint8

const (
	clustered   trait = 1 << iota // needs more than one node
	overlaps                      // may strike during a network partition
	destructive                   // may cost a node its copies
)

// fault is one way to hurt a cluster. It may leave nodes down and the network cut.
type fault struct {
	name   string
	cards  int // its share of the deck
	traits trait
	inject func(*run) error
}

const clockFault = "clock-jump"

var faults = []fault{
	{"kill", 4, overlaps, (*run).killSome},
	{"kill-starting", 1, overlaps, (*run).killStarting},
	{"kill-rolling", 1, 0, func(r *run) error { return r.killDuring("rolling", (*rig.Node).Rolling) }},
	{"kill-rewriting", 1, 0, func(r *run) error { return r.killDuring("rewriting", (*rig.Node).Rewriting) }},
	{"kill-catching-up", 1, clustered, (*run).killCatchingUp},
	{"power-loss", 6, overlaps, (*run).losePower},
	{"restart", 1, 0, func(r *run) error { return r.victim().Stop() }},
	{"pause", 2, overlaps, (*run).pause},
	{"partition", 3, clustered, (*run).partition},
	{clockFault, 1, 0, (*run).jumpClock},
	{"full-disk", 1, destructive, (*run).fillDisk},
	{"failing-sync", 1, destructive, (*run).failSyncs},
	{"wipe", 1, clustered | destructive, (*run).wipe},
	{"damage", 1, clustered | destructive, (*run).damage},
	{"replace-node", 1, clustered | destructive, (*run).replaceNode},
}

// FaultNames lists the faults that a Plan can name.
func FaultNames() []string {
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	return names
}

func (p Plan) deck() ([]fault, error) {
	if p.Nodes != 1 && p.Nodes != 3 {
		return nil, errors.New("a run has 1 node or 3")
	}
	for _, name := range p.Faults {
		if !slices.Contains(FaultNames(), name) {
			return nil, fmt.Errorf("no fault is called %q; choose from %v", name, FaultNames())
		}
	}
	var deck []fault
	for _, f := range faults {
		if (len(p.Faults) == 0 || slices.Contains(p.Faults, f.name)) && (p.Nodes > 1 || f.traits&clustered == 0) {
			deck = append(deck, slices.Repeat([]fault{f}, f.cards)...)
		}
	}
	if len(deck) == 0 {
		return nil, fmt.Errorf("the faults %v need a cluster", p.Faults)
	}
	if len(p.Faults) > 0 && p.Kills+p.PowerLosses > 0 {
		return nil, errors.New("a number of kills or power losses goes only with the full set of faults")
	}
	return deck, nil
}

func (r *run) victim() *rig.Node { return pick(r.random, r.Nodes()) }

func (r *run) kill(nodes ...*rig.Node) {
	r.note("kill -9 %v", nodes)
	r.kills += len(nodes)
	rig.Kill(nodes...)
}

func (r *run) killSome() error {
	nodes := r.Nodes()
	r.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	r.rest(0, time.Second)
	r.kill(nodes[:min(len(nodes), pick(r.random, []int{1, 1, 2, 3}))]...)
	r.rest(0, 2*time.Second)
	return nil
}

func (r *run) killStarting() error {
	n := r.victim()
	r.kill(n)
	for range 3 {
		if err := n.Start(); err != nil {
			return err
		}
		r.rest(10*time.Millisecond, 200*time.Millisecond)
		r.kill(n)
	}
	return nil
}

func (r *run) killCatchingUp() error {
	n := r.victim()
	r.kill(n)
	r.rest(3*time.Second, 8*time.Second)
	return r.interruptCatchUp(n)
}

func (r *run) interruptCatchUp(n *rig.Node) error {
	if err := n.Start(); err != nil {
		return err
	}
	r.rest(100*time.Millisecond, 1500*time.Millisecond)
	r.kill(n)
	return nil
}

func (r *run) pause() error {
	n := r.victim()
	r.note("pause %s", n)
	n.Signal(syscall.SIGSTOP)
	r.rest(500*time.Millisecond, 5*time.Second)
	n.Signal(syscall.SIGCONT)
	return nil
}

func (r *run) partition() error {
	err := r.cutNetwork()
	r.rest(time.Second, 6*time.Second)
	return err
}

func (r *run) cutNetwork() error {
	a := r.victim()
	others := r.Nodes(a)
	b, c := others[0], others[1]
	net := r.Network
	shape := pick(r.random, []struct {
		name string
		cut  func() error
	}{
		{"is cut off", func() error { return net.Isolate(a, b, c) }},
		{"is cut off from " + b.String(), func() error { return net.Isolate(a, b) }},
		{"and all others are alone", func() error { return errors.Join(net.Isolate(a, b, c), net.Isolate(b, c)) }},
		{"loses the packets it sends", func() error { return errors.Join(net.Drop(a, b), net.Drop(a, c)) }},
		{"hears but is not heard", func() error { return errors.Join(net.DropDialled(a, b), net.DropDialled(a, c)) }},
		{"is heard but does not hear", func() error { return errors.Join(net.DropDialled(b, a), net.DropDialled(c, a)) }},
	})
	r.note("%s %s", a, shape.name)
	return shape.cut()
}

// jumpClock leaves the clock wrong through the faults that follow.
func (r *run) jumpClock() error {
	n := r.victim()
	offset := time.Duration(r.random.Int64N(int64(2*workload.MaxClockOffset))) - workload.MaxClockOffset
	r.note("the clock of %s is now off by %s", n, offset.Round(time.Second))
	return n.SetClock(r.ctx, offset)
}

func (r *run) wipe() error {
	n := r.victim()
	r.kill(n)
	r.note("wipe %s", n)
	if err := n.Wipe(); err != nil || r.random.IntN(2) == 0 {
		return err
	}
	return r.interruptCatchUp(n)
}

// replaceNode adds a node and removes another, which half of the time is dead by then.
func (r *run) replaceNode() error {
	old, dead := r.victim(), r.random.IntN(2) == 0
	fresh, err := r.Add()
	if err != nil {
		return err
	}
	r.note("%s replaces %s", fresh, old)
	if err := r.StartAll(r.ctx); err != nil {
		return err
	}
	if dead {
		r.kill(old)
	}
	return r.remove(old)
}
