package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const (
	feed           = "feed"
	feedPartitions = 2
	// Each group copies the feed into a topic of its own name.
	rivalsGroup, membersGroup = "rivals", "members"
)

var relayGroups = []string{rivalsGroup, membersGroup}

// KafkaTransactions has two pipelines of Kafka's clients, who abort, stall until they are zombies, and send late.
var KafkaTransactions = Workload{
	Topics:  []Topic{{feed, feedPartitions, history.Kept, nil}},
	prepare: createRelayTopics,
	writers: []role{{"feeder", 1, (*client).fillFeed}},
	followers: []role{
		{"rival", 2, (*client).relayAsRival},
		{"member", 2, (*client).relayAsMember},
	},
	caughtUp: relaysCaughtUp,
	conclude: checkRelays,
}

func createRelayTopics(ctx context.Context, nodes Nodes) error {
	for _, name := range relayGroups {
		if err := nodes.CreateTopic(ctx, name, Object{"partitions": feedPartitions, "retention_time": "forever"}); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) fillFeed() {
	for c.writing(100 * time.Millisecond) {
		c.write(feed, []Record{c.newRecord(c.someKey(), 40), c.newRecord(c.someKey(), 40)}, true)
	}
}

// relaysCaughtUp also wants no transaction open, since one would hide the outputs behind it.
func relaysCaughtUp(ctx context.Context, nodes Nodes) error {
	states, err := nodes.Describe(ctx, feed)
	if err != nil {
		return err
	}
	for _, group := range relayGroups {
		var page Page
		if err := nodes.Insist(ctx, Get("/v1/groups/%s/commits", group), &page); err != nil {
			return err
		}
		var lag int64
		for _, s := range states {
			lag += s.End
		}
		for _, commit := range page.Offsets {
			lag -= commit.Offset
		}
		if lag != 0 {
			return fmt.Errorf("group %s is %d records behind", group, lag)
		}
	}
	var list struct {
		Transactions []Object `json:"transactions"`
	}
	if err := nodes.Insist(ctx, Get("/v1/transactions"), &list); err != nil {
		return err
	}
	if len(list.Transactions) > 0 {
		return fmt.Errorf("a transaction is still open: %v", list.Transactions[0])
	}
	return nil
}

// checkRelays reads the outputs as committed. No input may have two. Once the relays have caught up,
// each input must have one, and each output that was acknowledged as committed must be there.
func checkRelays(ctx context.Context, nodes Nodes, h *history.History) error {
	var outputs []history.Partition
	for _, group := range relayGroups {
		for index := range feedPartitions {
			outputs = append(outputs, history.Partition{Topic: group, Index: index})
		}
	}
	logs, err := nodes.ReadLogs(ctx, outputs)
	if err != nil {
		return err
	}
	type copyOf struct{ group, input string }
	copies := map[copyOf]history.Position{}
	visible := map[string]bool{}
	for _, log := range logs {
		for _, r := range log.Records {
			key := copyOf{log.Partition.Topic, r.Source}
			if first, seen := copies[key]; seen {
				h.Report("exactly-once", "the input %s has outputs at %s and at %s", r.Source, first, r.At)
			}
			copies[key] = r.At
			visible[r.ID] = true
		}
	}
	if !h.CaughtUp {
		return nil
	}
	for _, id := range h.Relayed {
		if !visible[id] {
			h.Report("exactly-once", "the commit of the output %s was acknowledged, but it is not there", id)
		}
	}
	for _, input := range finalRecords(h, feed) {
		for _, group := range relayGroups {
			if _, seen := copies[copyOf{group, input.ID}]; !seen {
				h.Report("exactly-once", "group %s has committed %s without an output", group, input.At)
			}
		}
	}
	return nil
}

func finalRecords(h *history.History, topic string) (all []history.Record) {
	for _, log := range h.Final {
		if log.Partition.Topic == topic {
			all = append(all, log.Records...)
		}
	}
	return all
}
