package broker

import (
	"fmt"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/record"
)

// Transaction is records and the commit of one poll, to be made all or not at all.
type Transaction struct {
	Produce []Output
	// Commit is nil if no poll is committed.
	Commit      *PollCommit
	Idempotency Idempotency
}

// Output is a transaction's records for one topic. They may be changed, and are not kept.
type Output struct {
	Topic   string
	Records []record.Input
}

// PollCommit names a poll by its cursor.
type PollCommit struct{ Group, Cursor string }

// Transact returns once every record is in its partition. It needs produce on each topic, and group on the group.
func (c *Call) Transact(t Transaction) (*Transacted, error) {
	// Every check of grants comes before any lookup, which may create a topic.
	if err := c.authorizeTransaction(t); err != nil {
		return nil, err
	}
	request := groups.Transaction{
		Produce:     make([]groups.Output, len(t.Produce)),
		Idempotency: t.Idempotency.hashed(c.principal),
	}
	if t.Commit != nil {
		request.Group = t.Commit.Group
		request.Cursor = t.Commit.Cursor
	}
	writes := make([]cluster.Produce, len(t.Produce))
	for i, out := range t.Produce {
		producer, err := c.Producer(out.Topic)
		if err != nil {
			return nil, err
		}
		name := func(index int) string { return fmt.Sprintf("produce[%d].records[%d]", i, index) }
		if err := producer.checkSchema(out.Records, name); err != nil {
			return nil, err
		}
		writes[i] = cluster.Produce{Topic: producer.topic, Records: out.Records}
		request.Produce[i] = groups.Output{Topic: producer.topic, Records: out.Records}
	}
	client, err := c.groupClient()
	if err != nil {
		return nil, err
	}
	if err := c.prepareWrites(writes...); err != nil {
		return nil, err
	}
	done, err := client.Transact(c.ctx(), request)
	if err == nil && !done.Duplicate {
		for _, out := range t.Produce {
			c.broker.telemetry.Produced(out.Topic, out.Records)
		}
	}
	return done, err
}

func (c *Call) authorizeTransaction(t Transaction) error {
	if err := c.requireToken(); err != nil {
		return err
	}
	if t.Commit != nil {
		// The name need not be plain, since a Kafka client may have made the group.
		if t.Commit.Group == "" {
			return meta.CheckName("group", "")
		}
		if err := c.Require(t.Commit.Group, ActionGroup); err != nil {
			return err
		}
	}
	for _, out := range t.Produce {
		if err := c.Require(out.Topic, ActionProduce); err != nil {
			return err
		}
	}
	return nil
}
