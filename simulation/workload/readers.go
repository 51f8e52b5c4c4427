package workload

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const (
	auditGroup    = "audit"
	pipelineGroup = "pipeline"

	processingTimeout = time.Second
	sessionTimeout    = 4 * time.Second
)

// read follows every partition, and now and then looks back at old records.
func (c *client) read() {
	all := c.Partitions()
	next := make([]int64, len(all))
	for c.pace(80 * time.Millisecond) {
		i := c.random.IntN(len(all))
		offset, limit := next[i], 500
		if c.oneIn(4) {
			offset, limit = c.random.Int64N(offset+1), 20
		}
		var page Page
		a, span := c.attempt(Get("%s?offset=%d&limit=%d", RecordsPath(all[i]), offset, limit), &page, "offset_expired")
		switch {
		case a.OK():
			next[i] = max(next[i], page.Next)
			c.recordRead(span, history.Position{Partition: all[i], Offset: offset}, page)
		case a.Code == "offset_expired" && c.History.Policies[all[i].Topic] != history.Trimmed:
			c.History.Report("lost", "%s has no retention, yet: %s", all[i], a.Detail)
		case a.Code == "offset_expired" && offset == next[i]:
			next[i] = a.LogEndOffset
		}
	}
}

func (l *Load) recordRead(span history.Span, from history.Position, page Page) {
	read := history.Read{Span: span, From: from, Next: page.Next, End: page.End, Records: observed(page.Records)}
	history.Add(l.History, &l.History.Reads, read)
}

// lostMembership lists the answers after which a member must start afresh. A member here has no
// rival under its name, but its own late first poll can act as one.
var lostMembership = []string{"fenced", "member_expired", "member_replaced"}

// consume is one member of a group. It sometimes stalls, so that its partitions move while it still
// holds their records, and sometimes leaves, so that there is a reason to move them.
func (c *client) consume(group string) {
	member := fmt.Sprintf("/v1/groups/%s/members/%s", group, c.name)
	for cursor := ""; c.pace(100 * time.Millisecond); {
		poll := Object{
			"topics": []string{ledger}, "wait": "300ms", "limit": 200,
			"session_timeout": sessionTimeout.String(), "processing_timeout": processingTimeout.String(),
		}
		if cursor != "" {
			poll["cursor"], poll["commit"] = cursor, group == auditGroup
		}
		var page Page
		a, span := c.attempt(Post(member+"/poll", poll), &page, lostMembership...)
		if a.Status == http.StatusConflict {
			cursor = ""
		}
		if !a.OK() {
			continue
		}
		history.Add(c.History, &c.History.Deliveries, history.Delivery{Span: span, Group: group, Records: observed(page.Records)})
		if len(page.Records) > 0 && !c.calm.Load() && c.oneIn(15) {
			Sleep(c.ctx, c.upTo(sessionTimeout*4/3))
		}
		if cursor = page.Cursor; !c.process(group, page) {
			cursor = ""
		}
		if !c.calm.Load() && c.oneIn(12) {
			c.attempt(Request{Method: http.MethodDelete, Path: member}, nil)
			cursor = ""
			Sleep(c.ctx, c.upTo(2*time.Second))
		}
	}
}

// process reports whether the member may go on from the poll's cursor.
func (c *client) process(group string, poll Page) bool {
	path := "/v1/groups/" + group + "/commits"
	switch {
	case group == pipelineGroup && len(poll.Records) > 0:
		return c.transact(poll)
	case group == auditGroup && c.oneIn(2):
		return c.noteCommits(group, Post(path, Object{"cursor": poll.Cursor}))
	default:
		return c.noteCommits(group, Get("%s", path))
	}
}

func (c *client) noteCommits(group string, r Request) bool {
	var page Page
	a, span := c.attempt(r, &page, lostMembership...)
	c.recordCommits(group, span, page.Offsets)
	return a.Status != http.StatusConflict
}

func (c *client) recordCommits(group string, span history.Span, offsets []Record) {
	for _, commit := range offsets {
		history.Add(c.History, &c.History.Commits, history.Commit{Span: span, Group: group, At: commit.position()})
	}
}

// transact copies a poll's records to the output and commits the poll, in one step. Half of the
// transactions have no Idempotency-Key, and rely on already_committed alone.
func (c *client) transact(poll Page) bool {
	records := make([]Record, len(poll.Records))
	for i, in := range poll.Records {
		records[i] = c.newRecord(in.Key, 20)
		records[i].Headers["source"] = in.Headers["id"]
	}
	r := Post("/v1/transactions", Object{
		"produce": []Object{{"topic": output, "records": records}},
		"commit":  Object{"group": pipelineGroup, "cursor": poll.Cursor},
	})
	if c.oneIn(2) {
		r.Key = records[0].Headers["id"]
	}
	var page Page
	a, span := c.settle(r, &page, append([]string{"already_committed"}, lostMembership...)...)
	var placed []Record
	if len(page.Produce) == 1 {
		placed = page.Produce[0].Records
	}
	c.recordWrite(history.Write{Span: span, Outcome: a.Outcome, Transaction: true}, output, records, placed)
	c.recordCommits(pipelineGroup, span, page.Offsets)
	return a.OK() || a.Code == "already_committed"
}

// GroupsAnswer returns nil if the coordinators of the consumers' groups are in service.
func GroupsAnswer(ctx context.Context, nodes Nodes) error {
	for _, group := range []string{auditGroup, pipelineGroup} {
		a := Send(ctx, nodes.Any(), Get("/v1/groups/%s/commits", group), nil)
		if !a.OK() && a.Code != "group_not_found" {
			return fmt.Errorf("group %s: %w", group, a.Err())
		}
	}
	return nil
}

func groupsCaughtUp(ctx context.Context, nodes Nodes) error {
	states, err := nodes.Describe(ctx, ledger)
	if err != nil {
		return err
	}
	for _, group := range []string{auditGroup, pipelineGroup} {
		var page Page
		if err := nodes.Insist(ctx, Get("/v1/groups/%s/commits", group), &page); err != nil {
			return err
		}
		for i, s := range states {
			atEnd := func(commit Record) bool { return commit.Partition == i && commit.Offset == s.End }
			if s.End > 0 && !slices.ContainsFunc(page.Offsets, atEnd) {
				return fmt.Errorf("group %s has not reached %s/%d@%d", group, ledger, i, s.End)
			}
		}
	}
	// A transaction's commit can show a moment before its records do.
	outputs, err := nodes.Describe(ctx, output)
	if got, want := recordCount(outputs), recordCount(states); err == nil && got < want {
		return fmt.Errorf("the pipeline has committed %d records and put out only %d", want, got)
	}
	return err
}

func recordCount(states []PartitionState) (count int64) {
	for _, s := range states {
		count += s.End
	}
	return count
}
