package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/internal/wire"
)

// Reads are made current by asking a majority of a log's voters for their term
// and last index. Their nodes answer from memory, so no log is woken and no clock is trusted.

// probeTimeout bounds one round of asking. A request goes on to another while it has patience.
const probeTimeout = 500 * time.Millisecond

// poll is the answers so far about one log.
type poll struct {
	*replica
	status *status
	// heard counts the voters that answered with no higher term than accept.
	accept     uint64
	heard      int
	lastIndex  uint64
	superseded bool
}

func (p *poll) take(term, last uint64) {
	if term > p.accept {
		p.superseded = true
		return
	}
	p.heard, p.lastIndex = p.heard+1, max(p.lastIndex, last)
}

func (p *poll) carried() bool { return p.heard >= majorityOf(len(p.status.voters)) }

// canvass asks the voters of each poll's log, until each poll is decided or the time is up.
func (n *Node) canvass(ctx context.Context, polls []*poll) {
	type reply struct {
		asked   []*poll
		answers []byte
	}
	asked, questions := map[NodeID][]*poll{}, map[NodeID][]byte{}
	for _, p := range polls {
		for _, id := range p.status.voters {
			if id.node() == n.self() {
				if term, last := n.standing(p.name, id); term != 0 {
					p.take(term, last)
				}
				continue
			}
			w := wire.Writer{B: questions[id.node()]}
			w.Uint(uint64(p.name))
			w.Uint(uint64(id))
			asked[id.node()], questions[id.node()] = append(asked[id.node()], p), w.B
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	replies := make(chan reply, len(asked))
	for node := range asked {
		go func() {
			answers, _ := n.call(ctx, node, peer.Control, kindProbe, questions[node])
			replies <- reply{asked[node], answers}
		}()
	}
	waiting := len(asked)
	for ; waiting > 0 && slices.ContainsFunc(polls, func(p *poll) bool { return !p.carried() && !p.superseded }); waiting-- {
		reply := <-replies
		r := wire.Reader{B: reply.answers}
		for _, p := range reply.asked {
			if term, last := r.Uint(), r.Uint(); term != 0 {
				p.take(term, last)
			}
		}
	}
	cancel()
}

// standing returns zeros for a replica that is not here, or cannot vouch for its past.
func (n *Node) standing(log LogName, id ReplicaID) (term, last uint64) {
	if r := n.replicas.find(log, id); r != nil && r.condition == running {
		return r.status.Load().term, r.last.Load()
	}
	return 0, 0
}

func (n *Node) serveProbe(payload []byte) ([]byte, error) {
	var w wire.Writer
	r := wire.Reader{B: payload}
	for len(r.B) > 0 {
		term, last := n.standing(LogName(r.Uint()), ReplicaID(r.Uint()))
		w.Uint(term)
		w.Uint(last)
	}
	return w.B, r.Err()
}

// confirm sets to nil each replica that cannot show that it still leads. The
// others have applied all that was acknowledged before the call.
func (n *Node) confirm(ctx context.Context, replicas []*replica) {
	var polls []*poll
	var places []int
	for i, r := range replicas {
		if r == nil {
			continue
		}
		if s := r.status.Load(); !s.leading {
			replicas[i] = nil
		} else if len(s.voters) > 1 {
			polls, places = append(polls, &poll{replica: r, status: s, accept: s.term}), append(places, i)
		}
	}
	if len(polls) == 0 {
		return
	}
	n.canvass(ctx, polls)
	for i, p := range polls {
		if !p.carried() {
			replicas[places[i]] = nil
			n.rouse(p.name)
		}
	}
}
