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
	{"roll-back", 1, clustered | destructive, (*run).rollBack},
	{"damage", 1, clustered | destructive, (*run).damage},
	{"damage-journal", 1, clustered | destructive, (*run).damageJournal},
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
	if p.Nodes != 1 && p.Nodes != 3 && p.Nodes != 5 {
		return nil, errors.New("a run has 1, 3 or 5 nodes")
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
	r.kill(nodes[:min(len(nodes), pick(r.random, []int{1, 1, 2, len(nodes)}))]...)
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

// cutNetwork turns on a minority of the nodes.
func (r *run) cutNetwork() error {
	nodes := r.Nodes()
	r.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	size := 1 + r.random.IntN(len(nodes)/2)
	few, rest := nodes[:size], nodes[size:]
	net := r.Network
	isolate := func(a, b *rig.Node) error { return net.Isolate(a, b) }
	shape := pick(r.random, []struct {
		name     string
		from, to []*rig.Node
		cut      func(from, to *rig.Node) error
	}{
		{"are cut off from", few, rest, isolate},
		{"are cut off only from", few, rest[:1], isolate},
		{"are each alone among", nodes, nodes, net.Drop},
		{"lose the packets that they send to", few, rest, net.Drop},
		{"cannot connect to", few, rest, net.DropDialled},
		{"cannot connect to", rest, few, net.DropDialled},
	})
	r.note("%v %s %v", shape.from, shape.name, shape.to)
	var err error
	for _, from := range shape.from {
		for _, to := range shape.to {
			if from != to {
				err = errors.Join(err, shape.cut(from, to))
			}
		}
	}
	return err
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

// rollBack puts a node's directory back to what it was some seconds before, as a restored VM snapshot does.
func (r *run) rollBack() error {
	n := r.victim()
	r.kill(n)
	if err := n.SaveData(snapshotSuffix); err != nil {
		return err
	}
	if err := r.awaitWhole(r.load.Topics()...); err != nil {
		return err
	}
	r.rest(500*time.Millisecond, 2*time.Second)
	r.kill(n)
	r.note("roll %s back", n)
	return n.RestoreData(n, snapshotSuffix)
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
