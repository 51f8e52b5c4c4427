package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
)

// quorumDownAfter is how long most of a log's nodes must have been down before requests stop waiting for them.
const quorumDownAfter = 2 * time.Second

// router knows where each log's leader probably is, and when to stop looking. It is safe for concurrent use.
type router struct {
	*local
	link      *link
	responder *responder
	// lastLeaders maps a meta.LogName to the meta.NodeID that last served it as leader.
	lastLeaders sync.Map
}

// likelyLeader returns the node to ask on that try. hint is whom the node that was asked last took for the leader, or 0.
func (r *router) likelyLeader(log meta.LogName, hint meta.NodeID, tries int) meta.NodeID {
	if !r.cfg.clustered() {
		return r.self()
	}
	if own := r.host.Best(log); own != nil {
		s := own.Status()
		if s.Leading {
			return r.self()
		}
		// A replica that has been removed hears nothing more, so a hint gets every other try.
		ownViewsTry := hint == 0 || tries%2 == 0
		if s.Leader != 0 && r.peers.Up(s.Leader.Node()) && ownViewsTry {
			return s.Leader.Node()
		}
	}
	if last, ok := r.lastLeaders.Load(log); ok && tries == 0 {
		hint = last.(meta.NodeID)
	}
	if hint != 0 && r.peers.Willing(hint) {
		return hint
	}
	p, _ := r.Metadata().Placement(log)
	willing := slices.DeleteFunc(meta.NodesOf(p.All()), func(id meta.NodeID) bool { return !r.peers.Willing(id) })
	if len(willing) == 0 {
		return r.self()
	}
	return willing[tries%len(willing)]
}

// forgetDeleted drops what is remembered of logs that no longer exist.
func (r *router) forgetDeleted(m *meta.Metadata) {
	r.lastLeaders.Range(func(log, _ any) bool {
		if _, exists := m.Placement(log.(meta.LogName)); !exists {
			r.lastLeaders.Delete(log)
		}
		return true
	})
}

// quorumDown reports whether waiting for the log to have a leader is pointless.
func (r *router) quorumDown(log meta.LogName) bool {
	p, exists := r.Metadata().Placement(log)
	if !exists {
		return !log.Internal() // a service's logs are about to be founded
	}
	// While a log moves, its voters are not those of its placement.
	if p.Moving || len(p.Replicas) == 0 || !r.cfg.clustered() {
		return false
	}
	return !majorityPasses(p.Replicas, func(node meta.NodeID) bool { return r.peers.UpWithin(node, quorumDownAfter) })
}

func majorityPasses(replicas []meta.ReplicaID, test func(meta.NodeID) bool) bool {
	passed := 0
	for _, id := range replicas {
		if test(id.Node()) {
			passed++
		}
	}
	return passed >= meta.Majority(len(replicas))
}

// outcomeUnknown reports whether the call that gave err may have been served.
func outcomeUnknown(err error) bool {
	return errors.Is(err, errNoAnswer) || problem.Is(err, problem.OutcomeUnknown)
}

var (
	errTopicDeleted = problem.New(problem.TopicNotFound, "the topic has just been deleted")
	errCancelled    = problem.New(problem.Unavailable, "the request was cancelled before it was served, and nothing was stored")
)

// explain turns the error of a request's last try into one for a client.
func (r *router) explain(log meta.LogName, err error, mayHaveApplied bool) error {
	_, exists := r.Metadata().Placement(log)
	switch {
	case !exists && !log.Internal():
		return errTopicDeleted
	case errors.Is(err, partition.ErrStaleSplit):
		return err
	case mayHaveApplied:
		return replica.ErrOutcomeUnknown
	case !errors.Is(err, replica.ErrNotServed) && !outcomeUnknown(err):
		return err
	case r.ctx.Err() != nil:
		return errStopping
	case errors.Is(err, context.Canceled):
		return errCancelled
	}
	return problem.New(problem.Unavailable, "%s has no leader that node %d can reach; try again",
		r.Metadata().Describe(log), r.self()).WithHint(problem.HintCheckNodes, "")
}
