package workload

import (
	"fmt"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const keysPerClient = 12

func (c *client) someKey() string { return fmt.Sprint(c.name, ".", c.random.IntN(keysPerClient)) }

// write sends records once, or under an Idempotency-Key until it is known what became of them.
func (c *client) write(topic string, records []Record, idempotent bool) bool {
	var (
		r    = Post("/v1/topics/"+topic+"/records", Object{"records": records})
		page Page
		a    Answer
		span history.Span
	)
	if idempotent {
		r.Key = records[0].Headers["id"]
		a, span = c.settle(r, &page)
	} else {
		a, span = c.attempt(r, &page)
	}
	c.recordWrite(history.Write{Span: span, Outcome: a.Outcome}, topic, records, page.Records)
	return a.OK()
}

func (c *client) produce(topic string, maxPadding int, idempotent bool) {
	for c.writing(50 * time.Millisecond) {
		records := make([]Record, 1+c.random.IntN(4))
		for i := range records {
			records[i] = c.newRecord(c.someKey(), maxPadding)
		}
		c.write(topic, records, idempotent)
	}
}

// updateKeys sets and deletes keys that no one else writes, so it knows what a lookup must say.
func (c *client) updateKeys() {
	current := map[string]string{} // the ID that each key holds
	for c.writing(100 * time.Millisecond) {
		r := c.newRecord(c.someKey(), 2000)
		id := r.Headers["id"]
		if c.oneIn(3) {
			r.Value, r.Tombstone, id = nil, true, ""
		}
		if c.write(state, []Record{r}, true) {
			current[r.Key] = id
		}
		key := r.Key
		if c.oneIn(2) {
			key = c.someKey()
		}
		var got Record
		a, span := c.attempt(Get("/v1/topics/%s/latest?key=%s", state, key), &got, "record_not_found")
		if (a.OK() || a.Code == "record_not_found") && got.Headers["id"] != current[key] {
			c.History.Report("latest", "key %s holds %q, but at %s a lookup gave %q", key, current[key], span.Call, got.Headers["id"])
		}
	}
}

var registerPath = RecordsPath(history.Partition{Topic: register})

func (c *client) readRegisterEnd() (int64, bool) {
	var page Page
	a, span := c.attempt(Get("%s?from=latest", registerPath), &page)
	if a.OK() {
		history.Add(c.History, &c.History.Appends, history.Append{Span: span, Outcome: history.Done, End: page.End})
	}
	return page.End, a.OK()
}

func (c *client) appendConditionally() {
	for end := int64(0); c.writing(150 * time.Millisecond); {
		records := []Record{c.newRecord(c.name, 20)}
		var page Page
		r := Post(fmt.Sprint(registerPath, "?expected_offset=", end), Object{"records": records})
		a, span := c.attempt(r, &page, "offset_conflict")
		c.recordWrite(history.Write{Span: span, Outcome: a.Outcome}, register, records, page.Records)
		if a.Outcome != history.Failed || a.Code == "offset_conflict" {
			history.Add(c.History, &c.History.Appends, history.Append{
				Span: span, Outcome: a.Outcome, ID: records[0].Headers["id"], Expected: end, End: a.LogEndOffset,
			})
		}
		if a.OK() {
			end++
		}
		end = max(end, a.LogEndOffset)
	}
}

const marksPath = "/v1/groups/marks/commits"

func markRequest(offset int64) Request {
	return Post(marksPath, Object{"offsets": []Object{{"topic": register, "partition": 0, "offset": offset}}})
}

// commitMarks commits offsets near the register's end without joining, and reads them back.
func (c *client) commitMarks() {
	for c.writing(300 * time.Millisecond) {
		if end, ok := c.readRegisterEnd(); ok {
			offset := max(0, end-c.random.Int64N(4))
			a, span := c.attempt(markRequest(offset), nil, "commit_behind")
			if a.Outcome != history.Failed || a.Code == "commit_behind" {
				history.Add(c.History, &c.History.Marks, history.Mark{Span: span, Outcome: a.Outcome, Offset: offset})
			}
		}
		var page Page
		if a, span := c.attempt(Get(marksPath), &page); a.OK() {
			mark := history.Mark{Span: span, Outcome: history.Done, Read: true, Offset: -1}
			if len(page.Offsets) == 1 {
				mark.Offset = page.Offsets[0].Offset
			}
			history.Add(c.History, &c.History.Marks, mark)
		}
	}
}
