package groups

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/txn"
)

// TransactionState is one of the states by which Kafka describes a transactional id.
type TransactionState string

// The states.
const (
	TransactionEmpty      TransactionState = "Empty"
	TransactionOpen       TransactionState = "Ongoing"
	TransactionCommitting TransactionState = "PrepareCommit"
	TransactionAborting   TransactionState = "PrepareAbort"
	TransactionCommitted  TransactionState = "CompleteCommit"
	TransactionAborted    TransactionState = "CompleteAbort"
)

// KafkaTransaction describes a transactional id. Began and BeganMs are 0 unless a transaction is open or ending.
type KafkaTransaction struct {
	txn.Transaction
	State      TransactionState
	Timeout    time.Duration
	Partitions []TopicPartition
	Groups     []string
}

func (t *KafkaTransaction) sizeBytes() int64 {
	n := rowBytes + len(t.ID)
	for _, p := range t.Partitions {
		n += 32 + len(p.Topic)
	}
	for _, g := range t.Groups {
		n += 16 + len(g)
	}
	return int64(n)
}

func (t *KafkaTransaction) setParticipants(participants []txn.Participant, metadata *meta.Metadata) {
	for _, p := range participants {
		if p.Group != "" {
			t.Groups = append(t.Groups, p.Group)
		} else if topic, exists := metadata.TopicByID(p.Topic); exists {
			t.Partitions = append(t.Partitions, TopicPartition{topic.Name, p.Partition})
		}
	}
	slices.Sort(t.Groups)
	slices.SortFunc(t.Partitions, func(a, b TopicPartition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
}

// unended returns the id's transactions that are open, or that some participant still takes for open, oldest first.
// The caller holds mu.
func (l *leader) unended(id string, metadata *meta.Metadata) (all []KafkaTransaction) {
	h := l.state.txns.ids.Holder(id)
	add := func(t txn.Transaction, state TransactionState, participants []txn.Participant) {
		d := KafkaTransaction{Transaction: t, State: state}
		if h != nil {
			d.Timeout = h.Timeout
		}
		d.setParticipants(participants, metadata)
		all = append(all, d)
	}
	for _, w := range l.stepping.writes[id] {
		switch w.Verb {
		case txn.Open:
		case txn.Commit:
			add(w.Transaction, TransactionCommitting, w.Participants)
		case txn.Abort, txn.AbortAndFence:
			add(w.Transaction, TransactionAborting, w.Participants)
		}
	}
	if h != nil && len(h.Opens) > 0 {
		add(h.Opens[0].Transaction, TransactionOpen, h.Participants())
	}
	return all
}

// describeHolder shows the oldest transaction that has not ended everywhere, or else how the last one ended. The caller holds mu.
func (l *leader) describeHolder(h *txn.Holder, metadata *meta.Metadata) KafkaTransaction {
	if unended := l.unended(h.ID, metadata); len(unended) > 0 {
		return unended[0]
	}
	d := KafkaTransaction{Transaction: txn.Transaction{ID: h.ID, Producer: h.Producer}, State: TransactionEmpty, Timeout: h.Timeout}
	if h.Outcome == txn.Commit {
		d.State = TransactionCommitted
	} else if h.Outcome != 0 {
		d.State = TransactionAborted
	}
	return d
}

// Describe returns nil for an id that is not known.
func (t TransactionalID) Describe(ctx context.Context) (d *KafkaTransaction, err error) {
	l := t.leader
	metadata := l.node.Metadata()
	err = l.locked(func(s *state) error {
		if h := s.txns.ids.Holder(t.id); h != nil {
			d = new(l.describeHolder(h, metadata))
		}
		return nil
	})
	err = l.confirm(ctx, err)
	if err != nil || d == nil {
		return nil, forKafka(err)
	}
	return d, t.client.memory.ReserveAnswer(2 * d.sizeBytes())
}

// ListTransactionalIDs returns those that this node coordinates, in order. Kafka's tools ask every node.
func (c Client) ListTransactionalIDs(ctx context.Context) (all []KafkaTransaction, err error) {
	metadata := c.node.Metadata()
	for _, l := range c.leaders() {
		var found []KafkaTransaction
		err := l.locked(func(s *state) error {
			for _, h := range s.txns.ids.Holders() {
				found = append(found, l.describeHolder(h, metadata))
			}
			return nil
		})
		if err := l.confirm(ctx, err); err != nil {
			return nil, forKafka(err)
		}
		if err := c.memory.ReserveAnswer(sizeOfTransactions(found)); err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	sortTransactions(all)
	return all, nil
}

func sizeOfTransactions(all []KafkaTransaction) (bytes int64) {
	for i := range all {
		bytes += all[i].sizeBytes()
	}
	return bytes
}

func sortTransactions(all []KafkaTransaction) {
	slices.SortFunc(all, func(a, b KafkaTransaction) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Began, b.Began)) })
}

// OpenTransactions returns, for each id in order, its oldest transaction that has not ended everywhere.
func (c Client) OpenTransactions(ctx context.Context) ([]KafkaTransaction, error) {
	if c.node.Metadata().ClusterVersion() < meta.VersionStrict {
		return nil, nil
	}
	all, err := openTransactions(ctx, c.node)
	if err != nil {
		return nil, err
	}
	sortTransactions(all)
	all = slices.CompactFunc(all, func(a, b KafkaTransaction) bool { return a.ID == b.ID })
	return all, c.memory.ReserveAnswer(sizeOfTransactions(all))
}

// openTransactions returns all in the cluster that have not ended everywhere.
func openTransactions(ctx context.Context, node *cluster.Node) ([]KafkaTransaction, error) {
	return fromEachLog(func(slot int) ([]KafkaTransaction, error) {
		return value(openTransactionsRoute.call(ctx, node, slot, &struct{}{}))
	})
}

func (l *leader) openTransactions(ctx context.Context, _ *struct{}) (*[]KafkaTransaction, error) {
	metadata := l.node.Metadata()
	var all []KafkaTransaction
	err := l.locked(func(s *state) error {
		for id := range l.stepping.writes {
			all = append(all, l.unended(id, metadata)...)
		}
		for h := range s.txns.ids.Open() {
			if l.stepping.writes[h.ID] == nil {
				all = append(all, l.unended(h.ID, metadata)...)
			}
		}
		return nil
	})
	return &all, l.confirm(ctx, err)
}

func (l *leader) openTransactionsBytes(*struct{}) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return int64(l.state.txns.ids.StepBytes())
}

// TransactionStats is the figures for metrics of the Kafka transactions that one node coordinates.
type TransactionStats struct {
	// IDs counts the transactional ids that are remembered, and Open the transactions that have not ended everywhere.
	IDs, Open int
	// Oldest is the age of the oldest of those.
	Oldest time.Duration
}

// TransactionStats asks no other node.
func (cs *Coordinators) TransactionStats() (stats TransactionStats) {
	count := func(step *txn.Step) {
		stats.Open++
		stats.Oldest = max(stats.Oldest, time.Since(time.UnixMilli(step.BeganMs)))
	}
	for _, c := range cs.replicas() {
		l, err := c.leading()
		if err != nil {
			continue
		}
		// A log that this node has just ceased to lead counts for nothing.
		_ = l.locked(func(s *state) error {
			stats.IDs += s.txns.ids.Len()
			for h := range s.txns.ids.Open() {
				count(h.Opens[0])
			}
			for _, step := range s.txns.ids.Endings() {
				count(step)
			}
			return nil
		})
	}
	return stats
}
