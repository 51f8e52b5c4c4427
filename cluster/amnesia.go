package cluster

import (
	"errors"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/wire"
)

// A directory that was put back from an older copy looks sound, but has forgotten votes and entries. It is
// found out in two ways: its peers remember how far it had come, and Raft's messages name entries that it lacks.

// progress is how far a node's directory had come at some moment.
type progress struct {
	node NodeID
	// since is the node's identity.Since. The count of commits begins anew with it.
	since   uint64
	commits engine.Progress
}

func (p progress) after(other progress) bool {
	if p.since != other.since {
		return p.since > other.since
	}
	return p.commits > other.commits
}

func (p progress) write(w *wire.Writer) {
	w.Uint(uint64(p.node))
	w.Uint(p.since)
	w.Uint(uint64(p.commits))
}

// readProgress returns zeros for a message of a release that sends none.
func readProgress(r *wire.Reader) progress {
	return progress{node: NodeID(r.Uint()), since: r.Uint(), commits: engine.Progress(r.Uint())}
}

func (n *Node) progressAt(commits engine.Progress) progress {
	id := n.identity.Load()
	return progress{node: id.Node, since: id.Since, commits: commits}
}

// rolledBack reports whether a peer has seen this node further on than commits. A loss that is already known does not count.
func (n *Node) rolledBack(remembered progress, commits engine.Progress) bool {
	if n.engine.Loss() != "" {
		return false
	}
	own := n.progressAt(commits)
	return remembered.node == own.node && remembered.after(own)
}

// provesAmnesia reports whether the message refers to an entry that the replica once had on disk, and has no more.
func (r *replica) provesAmnesia(m *pb.Message) bool {
	switch m.GetType() {
	case pb.MsgHeartbeat:
		// A leader tells a follower to commit only what that follower has acknowledged.
		return m.GetCommit() > r.last.Load()
	case pb.MsgAppResp:
		return r.tenure != nil && r.tenure.term == m.GetTerm() && !m.GetReject() && m.GetIndex() > r.tenure.last
	}
	return false
}

// renewReplicas silences every replica for good, and has the node join again for new ones.
func (l *loop) renewReplicas() {
	const reason = "the data directory is older than the node's peers have seen it"
	l.log.Error(reason + "; it was put back from a copy or a snapshot, so its replicas are being replaced from the other nodes")
	for _, r := range l.replicas.all() {
		if r.condition == running {
			l.disable(r)
		}
	}
	l.stop(l.engine.MarkLost(reason))
	l.rejoin.raise()
}

var errDuplicateNode = errors.New("start this node with an empty data directory, and it joins as a new one")

// checkNotACopy refuses a directory whose node is running elsewhere. It also asks wherever the peers hear that node.
func (n *Node) checkNotACopy(answers map[string]hello) error {
	var elsewhere []string
	for _, h := range answers {
		if _, asked := answers[h.heardAt]; h.heardAt != "" && !asked {
			elsewhere = append(elsewhere, h.heardAt)
		}
	}
	more, _ := n.greet(elsewhere)
	id := n.identity.Load()
	for _, some := range []map[string]hello{answers, more} {
		for address, h := range some {
			if h.cluster == id.Cluster && h.node == id.Node && h.incarnation != n.incarnation {
				return fmt.Errorf("%s is a copy of the directory of node %d, which is running at %s: %w", n.cfg.DataDir, id.Node, address, errDuplicateNode)
			}
		}
	}
	return nil
}

// admit lets the node speak to its peers and serve requests, once their answers show nothing against its directory.
func (n *Node) admit(answers map[string]hello, silent error) error {
	if n.self() == 0 {
		n.admitted.Store(true)
		return nil
	}
	if err := n.checkNotACopy(answers); err != nil {
		return err
	}
	othersAnswered, rolledBack := false, false
	for _, h := range answers {
		othersAnswered = othersAnswered || h.incarnation != n.incarnation
		rolledBack = rolledBack || n.rolledBack(h.remembered, n.engine.ProgressAtOpen())
	}
	// A lone node needs no majority, so only this keeps it from taking writes among another cluster's peers.
	if members := n.Metadata().Members; len(members) == 1 && members[0].Address == "" && silent != nil && !othersAnswered {
		return fmt.Errorf("a single node serves beside new peers only once one of them answers: %w", silent)
	}
	if rolledBack {
		if _, err := inLoop(n.ctx, n, func() bool { n.loop.renewReplicas(); return true }); err != nil {
			return err
		}
	}
	n.admitted.Store(true)
	n.inbox.post(n.loop.beginCandidacies)
	return nil
}
