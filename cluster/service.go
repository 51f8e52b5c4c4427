package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Service is the state machine of one replica of a service's log, and the work of its leader.
// Apply, Snapshot and Restore run in the node's loop, so they must not block or call the node.
type Service interface {
	replica.Service
	// Handle serves a ServiceCall that another node encoded. ErrNotLeader says that it did nothing.
	Handle(ctx context.Context, request []byte) ([]byte, error)
}

// Undecodable is what a Service's Apply returns for an entry that it cannot read.
type Undecodable = replica.Undecodable

// ErrNotLeader is how a Service says that it did nothing, and that the request should go to the log's leader.
var ErrNotLeader = replica.ErrNotLeader

// ServiceLog is a Service's handle on its replica. It is safe for concurrent use.
type ServiceLog struct {
	Node *Node
	// Slot is the log's number within its service, from 0.
	Slot    int
	name    meta.LogName
	replica *replica.Replica
	// pause keeps transactions that a backup's snapshot lacks out of the partitions, until the backup has pinned those too.
	pause atomic.Pointer[transactionPause]
}

// transactionPause holds back the transactions after an index until ended is closed.
type transactionPause struct {
	after uint64
	ended <-chan struct{}
}

// servedLog is what a replica of a service's log has for its Service.
type servedLog struct {
	Service
	log *ServiceLog
}

// Freeze implements replica.Freezer.
func (s servedLog) Freeze() func() []byte { return replica.Freeze(s.Service) }

func (n *Node) newService(r *replica.Replica) (replica.Service, error) {
	service, slot, _ := meta.ServiceOf(r.Log)
	newMachine := n.cfg.serviceMaker(service)
	if newMachine == nil {
		return nil, fmt.Errorf("the node has no service for log %d", r.Log)
	}
	log := &ServiceLog{Node: n, Slot: slot, name: r.Log, replica: r}
	return servedLog{newMachine(log), log}, nil
}

// Services returns the state machine of each of a service's logs that has a replica on this node now.
func (n *Node) Services(service meta.Service) (all []Service) {
	for slot := range service.Logs {
		if r := n.host.Best(service.Log(slot)); r != nil && r.Service != nil {
			all = append(all, r.Service.(servedLog).Service)
		}
	}
	return all
}

// Propose returns what Apply made of the entry. An error that wraps replica.ErrNotServed says that it will never be applied.
func (l *ServiceLog) Propose(ctx context.Context, entry []byte) (any, error) {
	if l.Node.host.Best(l.name) != l.replica {
		return nil, ErrNotLeader
	}
	return l.Node.responder.propose(ctx, l.name, entry)
}

// Confirm returns nil if the replica still led at some moment during the call.
func (l *ServiceLog) Confirm(ctx context.Context) error {
	replicas := []*replica.Replica{l.replica}
	l.Node.responder.prober.dropUnconfirmed(ctx, replicas)
	if replicas[0] == nil {
		return ErrNotLeader
	}
	return nil
}

// RollForward stores a share of the transaction at index, unless the partition has taken that
// or a later one from this log. It returns the share's first offset, or -1 if it has taken a later one.
func (l *ServiceLog) RollForward(ctx context.Context, topic meta.TopicID, index uint64, share Share) (record.Offset, error) {
	if err := l.AwaitBackup(ctx, index); err != nil {
		return partition.NoOffset, err
	}
	t, exists := l.Node.Metadata().TopicByID(topic)
	if !exists {
		return partition.NoOffset, errTopicDeleted
	}
	p, err := t.Partition(share.Partition)
	if err != nil {
		return partition.NoOffset, err
	}
	c := rollForwardOp.newCall(p.Log(), partition.RollForward{Share: share, Source: l.name.Source(), Index: engine.Index(index)})
	rollForwardOp.dispatch(ctx, l.Node.router, c)
	return c.answer.Offset, c.err
}

// AwaitBackup waits while a backup that lacks the entry at index has yet to pin the other logs.
func (l *ServiceLog) AwaitBackup(ctx context.Context, index uint64) error {
	pause := l.pause.Load()
	if pause == nil || index <= pause.after {
		return nil
	}
	select {
	case <-pause.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// maxTransactionPause is the longest that a backup holds transactions back.
const maxTransactionPause = 3 * time.Second

func (l *ServiceLog) pauseAfter(index uint64) (resume func()) {
	ctx, cancel := context.WithTimeout(l.Node.ctx, maxTransactionPause)
	l.pause.Store(&transactionPause{after: index, ended: ctx.Done()})
	return cancel
}

// ServiceCall is a request to the leader of one of a service's logs.
type ServiceCall struct {
	Log meta.LogName
	// Repeatable says that serving it twice does no harm.
	Repeatable bool
	// Local serves it on this node. Encode and Decode carry it to another's Handle and back.
	Local  func(context.Context, Service) error
	Encode func() []byte
	Decode func(answer []byte) error
}

// CallService has the call served by the log's leader, wherever that is or comes to be.
func (n *Node) CallService(ctx context.Context, call ServiceCall) error {
	var pace backoff
	mayHaveApplied := false
	for {
		began := time.Now()
		node := n.router.likelyLeader(call.Log, 0, pace.tries)
		err := n.router.askService(ctx, node, call)
		switch {
		case errors.Is(err, replica.ErrNotServed):
		case !outcomeUnknown(err):
			if pace.tries > 0 {
				n.router.lastLeaders.Store(call.Log, node)
			}
			return err
		case call.Repeatable:
			mayHaveApplied = true
		case errors.Is(err, errNoAnswer):
			return replica.ErrOutcomeUnknown
		default:
			return err
		}
		if time.Since(began) > patience {
			pace = backoff{} // a long poll has outlived its leader
		}
		if n.router.quorumDown(call.Log) || !pace.wait(ctx, n.ctx) {
			return n.router.explain(call.Log, err, mayHaveApplied)
		}
		if pace.pastElectionTime() {
			n.host.Wake(call.Log)
		}
	}
}

// askService sends the request and then one byte, which counts the logs from the first service's first.
func (r *router) askService(ctx context.Context, node meta.NodeID, call ServiceCall) error {
	if node == r.self() {
		service, err := r.responder.leadingService(call.Log)
		if err != nil {
			return err
		}
		return call.Local(ctx, service)
	}
	ctx, span := startSpan(ctx, "forward")
	defer span.End()
	payload := append(call.Encode(), byte(call.Log-meta.Groups.FirstLog))
	answer, err := r.link.call(ctx, node, peer.Request, kindService, payload)
	if err != nil {
		return err
	}
	return call.Decode(answer)
}

func (s *responder) serveServiceCall(ctx context.Context, payload []byte) ([]byte, error) {
	last := len(payload) - 1
	if last < 0 {
		return nil, problem.New(problem.Internal, "a forwarded request names no log")
	}
	service, err := s.leadingService(meta.Groups.FirstLog + meta.LogName(payload[last]))
	if err != nil {
		return nil, err
	}
	return service.Handle(ctx, payload[:last])
}

func (s *responder) leadingService(log meta.LogName) (Service, error) {
	r := s.host.Leading(log)
	switch {
	case r == nil:
		return nil, ErrNotLeader
	case r.Condition == replica.Frozen:
		return nil, s.host.CheckNotFrozen(log)
	}
	return r.Service.(servedLog).Service, nil
}
