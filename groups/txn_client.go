package groups

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/groups/txn"
	"github.com/brocklog/brock/internal/problem"
)

// Connection numbers the connections of Kafka's clients to one node. A later one has a higher number.
type Connection uint64

var lastConnection atomic.Uint64

// NewConnection returns a number above all that it has returned before.
func NewConnection() Connection { return Connection(lastConnection.Add(1)) }

// ErrOvertaken refuses a request that came by an older connection than others of the open transaction. It was probably given up
// and repeated in an earlier transaction, and the protocol has no other way to tell. The listener must close that connection.
var ErrOvertaken = errors.New("the transaction has gone on over a newer connection")

func (c Client) checkTransactionalID(id string) error {
	if !isGroupID(id) {
		return problem.Invalid("a transactional id must be 1 to %d bytes of UTF-8", maxGroupIDBytes)
	}
	return c.node.RequireVersion(c.node.Metadata(), meta.VersionStrict, "a Kafka transaction")
}

// TransactionalID serves Kafka's requests about one. Like a KafkaGroup, it works only on its coordinator.
type TransactionalID struct {
	client Client
	leader *leader
	id     string
}

// TransactionalID returns that id, which need not exist.
func (c Client) TransactionalID(id string) (TransactionalID, error) {
	if err := c.checkTransactionalID(id); err != nil {
		return TransactionalID{}, err
	}
	l, err := c.localLeader(id)
	return TransactionalID{c, l, id}, err
}

// Init fences the id's holder, and returns its successor once the holder's transaction has ended everywhere.
func (t TransactionalID) Init(ctx context.Context, timeout time.Duration, current txn.Producer, unusedID int64) (txn.Producer, error) {
	q := txn.Init{ID: t.id, Timeout: max(timeout, 0), Current: current, UnusedID: unusedID}
	next, err := t.leader.step(ctx, &initProducer{t.leader.clusterHash(), q})
	return next, forKafka(err)
}

// AddPartitions returns once they take the producer's transactional records.
func (t TransactionalID) AddPartitions(ctx context.Context, over Connection, p txn.Producer, partitions []meta.Partition) error {
	participants := make([]txn.Participant, len(partitions))
	for i, partition := range partitions {
		participants[i] = txn.Participant{Topic: partition.Topic.ID, Partition: partition.Index}
	}
	return t.add(ctx, over, p, participants)
}

// AddGroup returns once it takes the producer's offsets.
func (t TransactionalID) AddGroup(ctx context.Context, over Connection, p txn.Producer, group string) error {
	if !isGroupID(group) {
		return classic.InvalidGroupID
	}
	return t.add(ctx, over, p, []txn.Participant{{Group: group}})
}

func (t TransactionalID) add(ctx context.Context, over Connection, p txn.Producer, participants []txn.Participant) error {
	l := t.leader
	_, err := l.step(ctx, &addParticipants{asHolder{l.clusterHash(), t.id, p}, participants})
	if err != nil {
		return forKafka(err)
	}
	return forKafka(l.locked(func(s *state) error {
		if s.openTransaction(t.id) != 0 {
			l.stepping.connections[t.id] = max(l.stepping.connections[t.id], over)
		}
		return nil
	}))
}

// openTransaction returns the index at which the id's open transaction began, or 0.
func (s *state) openTransaction(id string) uint64 {
	h := s.txns.ids.Holder(id)
	if h == nil || len(h.Opens) == 0 {
		return 0
	}
	return h.Opens[0].Began
}

// End commits or aborts, and returns once the markers and the offsets are in. A repeat gets the same answer.
func (t TransactionalID) End(ctx context.Context, over Connection, p txn.Producer, commit bool) error {
	l := t.leader
	e := &endTransaction{asHolder: asHolder{l.clusterHash(), t.id, p}, verb: txn.Abort}
	if commit {
		e.verb = txn.Commit
	}
	err := l.locked(func(s *state) error {
		e.began = s.openTransaction(t.id)
		// A zombie is to learn that it is fenced.
		if e.began != 0 && s.txns.ids.Holder(t.id).Producer == p && over < l.stepping.connections[t.id] {
			return ErrOvertaken
		}
		return nil
	})
	if err == nil {
		_, err = l.step(ctx, e)
	}
	return forKafka(err)
}

// AbortTransaction aborts the id's open transaction, if it has one, on whichever node coordinates it. Its producer is fenced.
func (c Client) AbortTransaction(ctx context.Context, id string) error {
	if err := c.checkTransactionalID(id); err != nil {
		return err
	}
	_, err := abortRoute.call(ctx, c.node, slotOf(id), &id)
	return err
}

func (l *leader) abortTransaction(ctx context.Context, id *string) (*struct{}, error) {
	e := &fenceProducer{id: *id}
	err := l.locked(func(s *state) error {
		e.began = s.openTransaction(*id)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if e.began == 0 {
		return &struct{}{}, l.confirm(ctx, nil)
	}
	_, err = l.step(ctx, e)
	return &struct{}{}, err
}

// Staging is a request to commit offsets within a transaction.
type Staging struct {
	ID       string
	Producer txn.Producer
	Over     Connection
	// Member has a negative generation and no id if the client does not say which member read the records.
	Member  classic.Identity
	Commits []Commit
}

// Stage is Commit within a transaction to which the group was added. It ignores a negative offset.
func (g KafkaGroup) Stage(ctx context.Context, metadata *meta.Metadata, q Staging) ([]error, error) {
	commit, errs, err := g.commitEntry(metadata, q.Member, q.Commits)
	if commit == nil {
		return errs, err
	}
	e := &stageOffsets{id: q.ID, producer: q.Producer, group: g.name, generation: commit.generation, positions: commit.positions}
	return errs, forKafka(g.leader.stage(ctx, q, e))
}

func (l *leader) stage(ctx context.Context, q Staging, e *stageOffsets) error {
	newGroup := false
	err := l.locked(func(s *state) error {
		newGroup = s.groups[e.group] == nil
		if staged := s.txns.staged[q.Producer.ID]; staged != nil && staged.ID == q.ID && staged.Producer == q.Producer {
			if q.Over < staged.connection {
				return ErrOvertaken
			}
			staged.connection = q.Over
		}
		if q.Member.Generation < 0 && q.Member.MemberID == "" {
			return nil
		}
		err := l.liveGroup(e.group).CheckCommit(time.Now(), q.Member)
		if errors.Is(err, classic.RebalanceInProgress) {
			// The member is of the new generation, and whoever gets its partitions will wait for this transaction.
			return nil
		}
		return err
	})
	if err != nil {
		return l.confirm(ctx, err)
	}
	if err := l.all.checkRoom(newGroup, false); err != nil {
		return err
	}
	index, err := l.propose(ctx, e)
	if err != nil {
		return err
	}
	return l.release(ctx, index.(uint64))
}

// Unstable returns the partitions whose commits an open transaction may yet change. Call it before Commits, which confirms both.
func (g KafkaGroup) Unstable() (partitions map[TopicPartition]bool, err error) {
	err = g.leader.locked(func(s *state) error {
		partitions = s.unstable(g.name)
		return nil
	})
	return partitions, forKafka(err)
}
