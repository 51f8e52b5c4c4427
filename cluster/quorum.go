package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/wire"
)

// probeTimeout bounds one round of asking. A request goes on to another while it has patience.
const probeTimeout = 500 * time.Millisecond

// prober makes reads current by asking a majority of a log's voters for their term and last index.
// Their nodes answer from memory, so no log is woken and no clock is trusted.
type prober struct {
	*local
	link *link
}

// probe is the answers so far about one log.
type probe struct {
	log    meta.LogName
	voters []meta.ReplicaID
	// maxTerm is the highest term that an answer may have and still count.
	maxTerm uint64
	// counted is the answers that count, and lastIndex the highest among them.
	counted   int
	lastIndex uint64
	deposed   bool
}

// add takes a voter's answer. A term of 0 is no answer.
func (p *probe) add(term, lastIndex uint64) {
	if term == 0 {
		return
	}
	// A voter with a higher term may have elected another leader, which may have acknowledged writes.
	if term > p.maxTerm {
		p.deposed = true
		return
	}
	p.counted++
	p.lastIndex = max(p.lastIndex, lastIndex)
}

func (p *probe) hasQuorum() bool { return p.counted >= meta.Majority(len(p.voters)) }

func (p *probe) undecided() bool { return !p.hasQuorum() && !p.deposed }

// nodeProbe is what one node is asked, and what it answers.
type nodeProbe struct {
	probes    []*probe
	questions wire.Writer
	answers   []byte
}

// probeQuorum asks the voters of each probe's log, until each probe is decided or the time is up.
func (b *prober) probeQuorum(ctx context.Context, probes []*probe) {
	byNode := map[meta.NodeID]*nodeProbe{}
	for _, p := range probes {
		for _, id := range p.voters {
			if id.Node() == b.self() {
				p.add(b.host.Standing(p.log, id))
				continue
			}
			if byNode[id.Node()] == nil {
				byNode[id.Node()] = new(nodeProbe)
			}
			asked := byNode[id.Node()]
			asked.probes = append(asked.probes, p)
			asked.questions.Uint(uint64(p.log))
			asked.questions.Uint(uint64(id))
		}
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	replies := make(chan *nodeProbe, len(byNode))
	for node, asked := range byNode {
		go func() {
			asked.answers, _ = b.link.call(ctx, node, peer.Control, kindProbe, asked.questions.B) // a failure reads as no answers
			replies <- asked
		}()
	}
	for waiting := len(byNode); waiting > 0 && slices.ContainsFunc(probes, (*probe).undecided); waiting-- {
		reply := <-replies
		r := wire.Reader{B: reply.answers}
		for _, p := range reply.probes {
			term := r.Uint()
			p.add(term, r.Uint())
		}
	}
}

func (b *prober) serveProbe(payload []byte) ([]byte, error) {
	var w wire.Writer
	r := wire.Reader{B: payload}
	for len(r.B) > 0 {
		log := meta.LogName(r.Uint())
		term, lastIndex := b.host.Standing(log, meta.ReplicaID(r.Uint()))
		w.Uint(term)
		w.Uint(lastIndex)
	}
	return w.B, r.Err()
}

// dropUnconfirmed sets to nil each replica that cannot show that it still leads.
// The others have applied all that was acknowledged before the call.
func (b *prober) dropUnconfirmed(ctx context.Context, replicas []*replica.Replica) {
	var probes []*probe
	var places []int
	for i, r := range replicas {
		if r == nil {
			continue
		}
		switch s := r.Status(); {
		case !s.Leading:
			replicas[i] = nil
		case len(s.Voters) > 1:
			probes = append(probes, &probe{log: r.Log, voters: s.Voters, maxTerm: s.Term})
			places = append(places, i)
		}
	}
	if len(probes) == 0 {
		return
	}
	b.probeQuorum(ctx, probes)
	for i, p := range probes {
		if !p.hasQuorum() {
			replicas[places[i]] = nil
			b.host.Wake(p.log)
		}
	}
}
