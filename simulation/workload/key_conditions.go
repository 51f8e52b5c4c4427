package workload

import (
	"fmt"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const (
	accounts = "accounts" // index_keys
	balances = "balances" // compacted
	// sharedKeys are few, so that clients race for each and several share a partition.
	sharedKeys = 3
)

// KeyConditions has clients race to append to the same keys with expected_key_offset.
var KeyConditions = Workload{
	Topics: []Topic{
		{accounts, 2, history.Kept, Object{"index_keys": true}},
		{balances, 1, history.Compacted, Object{"compact": true}},
	},
	writers: []role{
		{"account", 3, func(c *client) { c.appendByKey(accounts) }},
		{"balance", 2, func(c *client) { c.appendByKey(balances) }},
	},
}

// keyRound is how often the clients write. They all do so at the same moment, and to the same key.
const keyRound = 250 * time.Millisecond

func (c *client) appendByKey(topic string) {
	for c.writing(keyRound / 4) {
		round := c.Now()/keyRound + 1
		key := fmt.Sprint("shared.", int(round)%sharedKeys)
		expected := c.readNewestOffset(topic, key)
		if c.oneIn(8) {
			expected = history.NoRecord
		}
		if Sleep(c.ctx, round*keyRound-c.Now()) {
			c.appendIfNewest(topic, key, expected)
		}
	}
}

func (c *client) readNewestOffset(topic, key string) int64 {
	var newest Record
	a, span := c.attempt(Get("/v1/topics/%s/latest?key=%s", topic, key), &newest, "record_not_found")
	if !a.OK() {
		newest.Offset = history.NoRecord
	}
	if a.OK() || a.Code == "record_not_found" {
		read := history.KeyAppend{Span: span, Outcome: history.Done, Topic: topic, Key: key, Newest: newest.Offset}
		history.Add(c.History, &c.History.KeyAppends, read)
	}
	return newest.Offset
}

func (c *client) appendIfNewest(topic, key string, expected int64) {
	record := c.newRecord(key, 200)
	// After a tombstone, a late try that expects no record can still be stored. Only a topic that keeps everything would show that.
	if topic == accounts && c.oneIn(6) {
		record.Value = nil
		record.Tombstone = true
	}
	records := []Record{record}
	r := Post(fmt.Sprintf("/v1/topics/%s/records?expected_key_offset=%d", topic, expected), Object{"records": records})

	var page Page
	var a Answer
	var span history.Span
	if topic == accounts && c.oneIn(2) {
		a, span = c.attempt(r, &page, "key_conflict")
	} else {
		// Compaction may take a record before anyone sees it, so there the client must learn what became of it.
		r.Key = record.Headers["id"]
		a, span = c.settle(r, &page, "key_conflict")
	}
	c.recordWrite(history.Write{Span: span, Outcome: a.Outcome}, topic, records, page.Records)
	if a.Outcome != history.Failed || a.Code == "key_conflict" {
		history.Add(c.History, &c.History.KeyAppends, history.KeyAppend{
			Span: span, Outcome: a.Outcome, Topic: topic, Key: key,
			ID: record.Headers["id"], Tombstone: record.Tombstone, Expected: expected, Newest: a.KeyOffset,
		})
	}
}
