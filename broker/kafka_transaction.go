package broker

import (
	"errors"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/groups/txn"
)

// What Kafka's transactional producers send and get.
type (
	TransactionRefusal    = txn.Refusal
	TransactionalProducer = txn.Producer
	KafkaTransaction      = groups.KafkaTransaction
	TransactionState      = groups.TransactionState
	Staging               = groups.Staging
	Connection            = groups.Connection
)

// The states of a transactional id.
const (
	TransactionEmpty      = groups.TransactionEmpty
	TransactionOpen       = groups.TransactionOpen
	TransactionCommitting = groups.TransactionCommitting
	TransactionAborting   = groups.TransactionAborting
	TransactionCommitted  = groups.TransactionCommitted
	TransactionAborted    = groups.TransactionAborted
)

var (
	// ErrOvertaken asks the listener to close the request's connection.
	ErrOvertaken = groups.ErrOvertaken
	// ErrNotAttempted is for a partition that was not added because another could not be.
	ErrNotAttempted = errors.New("another partition of the request was refused")
)

// NewConnection numbers a connection that a listener has just accepted.
func NewConnection() Connection { return groups.NewConnection() }

// TransactionCoordinators needs transaction on each id, and answers in their order.
func (c *Call) TransactionCoordinators(ids []string) []Coordinator {
	return c.locate(ids, ActionTransaction, groups.Locator.Transaction)
}

// ListTransactionalIDs returns those that this node coordinates, and on which the principal has transaction.
func (c *Call) ListTransactionalIDs() ([]KafkaTransaction, error) {
	if err := c.requireToken(); err != nil {
		return nil, err
	}
	all, err := c.quickGroupClient().ListTransactionalIDs(c.ctx())
	return slices.DeleteFunc(all, func(t KafkaTransaction) bool { return !c.may(t.ID, ActionTransaction) }), err
}

// OpenTransactions returns a page of those in the cluster on whose ids the principal has transaction.
func (c *Call) OpenTransactions(page Page) (open []KafkaTransaction, more bool, err error) {
	if err := c.requireToken(); err != nil {
		return nil, false, err
	}
	client, err := c.groupClient()
	if err != nil {
		return nil, false, err
	}
	all, err := client.OpenTransactions(c.ctx())
	if err != nil {
		return nil, false, err
	}
	open, more = pageOf(all, page, func(t KafkaTransaction) string { return t.ID }, func(id string) bool { return c.may(id, ActionTransaction) })
	for i := range open {
		c.hideParticipants(&open[i])
	}
	return open, more, nil
}

// hideParticipants leaves out the topics and groups that the principal may not see.
func (c *Call) hideParticipants(t *KafkaTransaction) {
	t.Partitions = slices.DeleteFunc(t.Partitions, func(p TopicPartition) bool { return !c.may(p.Topic, TopicActions...) })
	t.Groups = slices.DeleteFunc(t.Groups, func(name string) bool { return !c.may(name, ActionGroup) })
}

// AbortTransaction needs transaction on the id. It does nothing if the id has none open.
func (c *Call) AbortTransaction(id string) error {
	if err := c.Require(id, ActionTransaction); err != nil {
		return err
	}
	client, err := c.groupClient()
	if err != nil {
		return err
	}
	if err := client.AbortTransaction(c.ctx(), id); err != nil {
		return err
	}
	c.broker.log.Info("transaction aborted, if one was open", "transactional_id", id, "by", c.principal.String())
	return nil
}

// TransactionalID is the right to hold one of Kafka's transactional ids, until its Call ends.
type TransactionalID struct {
	call *Call
	id   groups.TransactionalID
}

// TransactionalID needs transaction on the id. It works only on the id's Coordinator.
func (c *Call) TransactionalID(id string) (TransactionalID, error) {
	if err := c.Require(id, ActionTransaction); err != nil {
		return TransactionalID{}, err
	}
	held, err := c.quickGroupClient().TransactionalID(id)
	return TransactionalID{c, held}, err
}

// Init fences the id's holder, aborts what that has open, and returns its successor.
func (t TransactionalID) Init(timeout time.Duration, current TransactionalProducer) (TransactionalProducer, error) {
	unused, err := t.call.NewProducerID()
	if err != nil {
		return txn.NoProducer, err
	}
	return t.id.Init(t.call.ctx(), timeout, current, int64(unused))
}

// AddPartitions needs produce on each topic, and adds all or none. If some are refused, it returns an error for each.
func (t TransactionalID) AddPartitions(over Connection, p TransactionalProducer, named []TopicPartition) (each []error, err error) {
	partitions := make([]meta.Partition, len(named))
	each = make([]error, len(named))
	anyRefused := false
	for i, tp := range named {
		partitions[i], each[i] = t.call.allowedPartition(tp, ActionProduce)
		if each[i] == nil {
			each[i] = ErrNotAttempted
		} else {
			anyRefused = true
		}
	}
	if anyRefused {
		return each, nil
	}
	return nil, t.id.AddPartitions(t.call.ctx(), over, p, partitions)
}

func (c *Call) allowedPartition(tp TopicPartition, actions ...Action) (meta.Partition, error) {
	topic, err := c.allowedTopic(tp.Topic, actions...)
	if err != nil {
		return meta.Partition{}, err
	}
	return topic.Partition(tp.Partition)
}

// AddGroup needs group on the name.
func (t TransactionalID) AddGroup(over Connection, p TransactionalProducer, group string) error {
	if err := t.call.Require(group, ActionGroup); err != nil {
		return err
	}
	return t.id.AddGroup(t.call.ctx(), over, p, group)
}

// End commits or aborts, and returns once readers can see that.
func (t TransactionalID) End(over Connection, p TransactionalProducer, commit bool) error {
	return t.id.End(t.call.ctx(), over, p, commit)
}

// Describe returns nil for an id that is not known.
func (t TransactionalID) Describe() (*KafkaTransaction, error) {
	d, err := t.id.Describe(t.call.ctx())
	if d != nil {
		t.call.hideParticipants(d)
	}
	return d, err
}

// Stage is Commit within a transaction, and needs transaction on its id.
func (g KafkaGroup) Stage(q Staging) ([]error, error) {
	if err := g.call.Require(q.ID, ActionTransaction); err != nil {
		return nil, err
	}
	current, err := g.call.metadata()
	if err != nil {
		return nil, err
	}
	return g.group.Stage(g.call.ctx(), current, q)
}

// Unstable returns the partitions whose commits an open transaction may yet change. Call it before Commits.
func (g KafkaGroup) Unstable() (map[TopicPartition]bool, error) { return g.group.Unstable() }

// LedTransactions returns what a partition that this node leads has open. It needs consume on the topic.
func (ts Topics) LedTransactions(topic string, index int) ([]cluster.OpenTransaction, error) {
	p, err := ts.partition(topic, index, ActionConsume)
	if err != nil {
		return nil, err
	}
	node := ts.call.broker.node
	if err := node.RequireVersion(node.Metadata(), meta.VersionStrict, "Kafka's protocol"); err != nil {
		return nil, err
	}
	if err := node.CheckLeads(p); err != nil {
		return nil, err
	}
	found := node.OpenTransactions(ts.call.ctx(), []meta.Partition{p})[0]
	const transactionBytes = 256
	if err := ts.call.AnswerMemory.Grow(int64(len(found.Open)) * transactionBytes); err != nil {
		return nil, err
	}
	return found.Open, found.Err
}
