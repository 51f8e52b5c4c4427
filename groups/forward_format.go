package groups

import (
	"encoding/json"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
)

// This file is the layout of requests and answers between nodes. Nodes of different releases must agree on it,
// and so on the field names of every type that travels asJSON.

// asJSON carries plain data that is not stored.
func asJSON[T any](c *codec, v *T) {
	if c.reading {
		err := json.Unmarshal(c.r.Bytes(), v)
		c.require(err == nil)
		return
	}
	b, err := json.Marshal(v)
	if err != nil {
		panic(err) // No request decides whether these types can be encoded.
	}
	c.w.Bytes(b)
}

func codePollRequest(c *codec, q *pollRequest) {
	text(c, &q.Group)
	text(c, &q.Member)
	list(c, &q.Topics, text)
	optional(c, &q.cursor, codeCursor)
	c.bool(&q.Commit)
	c.bool(&q.Continues)
	// What is left of the wait travels, since clocks differ.
	left := max(time.Until(q.deadline), 0)
	natural(c, &left)
	if c.reading {
		q.deadline = time.Now().Add(left)
	}
	natural(c, &q.Budget.Records)
	natural(c, &q.Budget.Bytes)
	from := int(q.From.Kind)
	natural(c, &from)
	q.From.Kind = cluster.PositionKind(from)
	c.signed(&q.From.TimeMs)
	natural(c, &q.SessionTimeout)
	natural(c, &q.ProcessingTimeout)
	c.require(q.cursor != nil || !q.Continues)
	c.require(q.cursor.isAbsentOrOf(q.Group, q.Member))
	c.require(len(q.Topics) >= 1 && len(q.Topics) <= MaxTopics)
}

func codeTopicPartition(c *codec, tp *TopicPartition) {
	text(c, &tp.Topic)
	natural(c, &tp.Partition)
}

func codePolled(c *codec, p *Polled) {
	text(c, &p.Cursor)
	c.bool(&p.Urgent)
	list(c, &p.Assignment, codeTopicPartition)
	list(c, &p.Skipped, func(c *codec, s *Skipped) {
		codeTopicPartition(c, &s.TopicPartition)
		natural(c, &s.From)
		natural(c, &s.To)
	})
	list(c, &p.Slices, func(c *codec, s *cluster.Slice) {
		if c.reading {
			s.Partition.Topic = new(meta.Topic)
		}
		text(c, &s.Partition.Topic.Name)
		natural(c, &s.Partition.Index)
		natural(c, &s.Count)
		natural(c, &s.SizeBytes)
		list(c, &s.Runs, codeRun)
	})
}

func codeHeartbeat(c *codec, q *heartbeatRequest) { pointee(codeCursor)(c, &q.cursor) }

func codeChange(c *codec, q *change) {
	text(c, &q.group)
	codeCommand(c, &q.cmd)
	switch q.cmd.(type) {
	case *commit, *reset, *leave, *deleteGroup:
	default:
		// The other entries are the leader's own decisions.
		c.require(false)
	}
}

func codeTransact(c *codec, e *transact) { e.code(c) }

func codeTakeStep(c *codec, e *takeStep) { e.code(c) }
