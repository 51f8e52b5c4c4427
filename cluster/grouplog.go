package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Service is the state machine of one replica of a group log, and the work of its leader.
// Apply, Snapshot and Restore run in the node's loop, so they must not block or call the node.
type Service interface {
	machine
	// Lead runs while the replica leads, from when it has applied all earlier entries until ctx ends. Calls never overlap.
	Lead(ctx context.Context)
	// Handle serves a GroupCall that another node encoded. ErrNotLeader says that it did nothing.
	Handle(ctx context.Context, request []byte) ([]byte, error)
}

// GroupLog is a Service's handle on its replica.
type GroupLog struct {
	Node *Node
	// Slot is the log's number, from 0 to GroupLogs-1.
	Slot    int
	replica *replica
	service Service
	// hold keeps transactions that a backup's snapshot lacks out of the partitions, until it has pinned those too.
	hold atomic.Pointer[hold]
}

type hold struct {
	after  uint64
	lifted <-chan struct{}
}

// Propose returns what Apply made of the entry. ErrNotLeader says that it will never be applied.
func (g *GroupLog) Propose(ctx context.Context, entry []byte) (any, error) {
	if g.Node.replicas.best(g.replica.name) != g.replica {
		return nil, ErrNotLeader
	}
	t := &task{question: question{log: g.replica.name, data: entry}}
	g.Node.submit(ctx, taskPropose, []*task{t})
	return t.value, t.err
}

// Confirm returns nil if the replica still led at some moment during the call.
func (g *GroupLog) Confirm(ctx context.Context) error {
	replicas := []*replica{g.replica}
	if g.Node.confirm(ctx, replicas); replicas[0] == nil {
		return ErrNotLeader
	}
	return nil
}

// lastShareMemory is how long a partition remembers where it put the last share from a group log.
const lastShareMemory = 24 * time.Hour

// RollForward stores a share of the transaction at index, unless the partition has taken that
// or a later one from this log. It returns the share's first offset, or -1 if it has taken a later one.
func (g *GroupLog) RollForward(ctx context.Context, topic TopicID, index uint64, share Share) (record.Offset, error) {
	if h := g.hold.Load(); h != nil && index > h.after {
		select {
		case <-h.lifted:
		case <-ctx.Done():
			return noOffset, ctx.Err()
		}
	}
	t, exists := g.Node.Metadata().TopicByID(topic)
	if !exists {
		return noOffset, errTopicDeleted
	}
	p, err := t.Partition(share.Partition)
	if err != nil {
		return noOffset, err
	}
	receipt := engine.Receipt{Key: engine.Hash{byte(g.Slot + 1)}, Source: g.Slot + 1, SourceIndex: engine.Index(index)}
	binary.LittleEndian.PutUint64(receipt.Request[:], index)
	w := &task{question: question{log: p.log(), share: share, from: noOffset, receipt: receipt, keepMs: lastShareMemory.Milliseconds()}}
	g.Node.dispatch(ctx, taskRollForward, w)
	return w.offset, w.err
}

// GroupCall is a request to the leader of a group log.
type GroupCall struct {
	Slot int
	// Repeatable says that serving it twice does no harm.
	Repeatable bool
	// Local serves it on this node. Encode and Decode carry it to another's Handle and back.
	Local  func(context.Context, Service) error
	Encode func() []byte
	Decode func(answer []byte) error
}

// OnGroupLeader has the call served by the log's leader, wherever that is or comes to be.
func (n *Node) OnGroupLeader(ctx context.Context, call GroupCall) error {
	log, doubt := groupLogName(call.Slot), false
	for r := (retry{}); ; {
		began := time.Now()
		node := n.leaderOf(log, 0, r.tries)
		err := n.callGroup(ctx, node, call)
		if !errors.Is(err, ErrNotLeader) && !unknown(err) {
			if r.tries > 0 {
				n.hints.Store(log, node)
			}
			return err
		}
		if doubt = doubt || unknown(err); doubt && !call.Repeatable {
			if errors.Is(err, errNoAnswer) {
				return errWriteUnknown
			}
			return err
		}
		if time.Since(began) > patience {
			r = retry{} // a long poll has outlived its leader
		}
		if n.hopeless(log) || !r.again(ctx, n) {
			return n.explain(log, err, doubt)
		}
		if r.slow() {
			n.rouse(log)
		}
	}
}

func (n *Node) callGroup(ctx context.Context, node NodeID, call GroupCall) error {
	if node == n.self() {
		service, err := n.groupService(call.Slot)
		if err != nil {
			return err
		}
		return call.Local(ctx, service)
	}
	ctx, span := startSpan(ctx, "forward")
	defer span.End()
	answer, err := n.call(ctx, node, peer.Request, kindGroup, append(call.Encode(), byte(call.Slot)))
	if err != nil {
		return err
	}
	return call.Decode(answer)
}

func (n *Node) serveGroupCall(ctx context.Context, payload []byte) ([]byte, error) {
	last := len(payload) - 1
	if last < 0 || payload[last] >= GroupLogs {
		return nil, problem.New(problem.Internal, "a forwarded request names no group log")
	}
	service, err := n.groupService(int(payload[last]))
	if err != nil {
		return nil, err
	}
	return service.Handle(ctx, payload[:last])
}

func (n *Node) groupService(slot int) (Service, error) {
	switch r := n.replicas.best(groupLogName(slot)); {
	case r == nil || !r.status.Load().leading:
		return nil, ErrNotLeader
	case r.condition == frozen:
		return nil, n.errFrozen(r.name)
	default:
		return r.group.service, nil
	}
}
