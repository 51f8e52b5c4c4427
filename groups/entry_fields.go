package groups

import (
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// This file is the stored layout of each command.

func (e *updateMember) code(c *codec) {
	text(c, &e.group)
	text(c, &e.member)
	optional(c, &e.cursor, codeCursor)
	c.bool(&e.commit)
	var last meta.TopicID
	list(c, &e.topics, func(c *codec, w *subscribedTopic) {
		codeRef(c, &w.topicRef)
		list(c, &w.starts, natural)
		c.require(w.ID > last)
		last = w.ID
	})
	natural(c, &e.sessionTimeout)
	natural(c, &e.processingTimeout)
	c.require(e.cursor != nil || len(e.topics) > 0)
	c.require(e.cursor.isAbsentOrOf(e.group, e.member))
}

func (e *leave) code(c *codec) {
	text(c, &e.group)
	text(c, &e.member)
	optional(c, &e.cursor, codeCursor)
	c.require(e.cursor.isAbsentOrOf(e.group, e.member))
}

func (e *expire) code(c *codec) {
	text(c, &e.group)
	list(c, &e.members, func(c *codec, m *expiredMember) {
		text(c, &m.name)
		c.uint(&m.newestSession)
	})
}

func (e *deleteGroup) code(c *codec) { text(c, &e.group) }

func (e *release) code(c *codec) {
	text(c, &e.group)
	list(c, &e.moves, func(c *codec, mv *move) {
		text(c, &mv.topic)
		natural(c, &mv.index)
		c.uint(&mv.since)
	})
}

func (e *syncTopics) code(c *codec) {
	text(c, &e.group)
	list(c, &e.deleted, text)
	list(c, &e.grown, codeRef)
}

func (e *commit) code(c *codec) {
	text(c, &e.group)
	optional(c, &e.cursor, codeCursor)
	c.bool(&e.whole)
	list(c, &e.positions, codePosition)
	c.require(e.cursor != nil || !e.whole)
	c.require(e.cursor == nil || e.cursor.group == e.group)
}

func (e *reset) code(c *codec) {
	text(c, &e.group)
	list(c, &e.positions, codePosition)
}

func (e *transact) code(c *codec) {
	optional(c, &e.cursor, codeCursor)
	optional(c, &e.idempotency, codeIdempotency)
	codeOutputs(c, &e.outputs)
}

func (e *finish) code(c *codec) {
	c.uint(&e.index)
	list(c, &e.stored, codeStored)
}

func codeRef(c *codec, ref *topicRef) {
	text(c, &ref.ID)
	text(c, &ref.Name)
	natural(c, &ref.Partitions)
	c.require(ref.Partitions >= 1 && ref.Partitions <= meta.MaxPartitions)
}

func codePosition(c *codec, at *position) {
	codeRef(c, &at.Topic)
	natural(c, &at.Index)
	natural(c, &at.Offset)
	text(c, &at.Metadata)
	c.require(at.Index < at.Topic.Partitions)
}

func codeIdempotency(c *codec, id *cluster.Idempotency) {
	c.hash(&id.Key)
	c.hash(&id.Request)
}

// codeOutputs requires that no partition has two shares, since it would ignore the second.
func codeOutputs(c *codec, outputs *[]output) {
	list(c, outputs, codeOutput)
	c.require(len(*outputs) <= MaxTopics)
	if c.failed() {
		return
	}
	for i, out := range *outputs {
		for _, earlier := range (*outputs)[:i] {
			c.require(earlier.topic != out.topic)
		}
	}
}

func codeOutput(c *codec, o *output) {
	text(c, &o.topic)
	natural(c, &o.partitions)
	c.require(o.partitions <= meta.MaxPartitions)
	last := -1
	list(c, &o.shares, func(c *codec, s *cluster.Share) {
		natural(c, &s.Partition)
		c.require(last < s.Partition && s.Partition < o.partitions)
		last = s.Partition
		codeRun(c, &s.Run)
		natural(c, &s.SizeBytes)
		c.signed(&s.MaxTimestampMs)
	})
}

func codeRun(c *codec, run *record.Run) {
	if c.reading {
		*run = record.ReadRun(&c.r)
	} else {
		run.Write(&c.w)
	}
}

func codeStored(c *codec, st *stored) {
	natural(c, &st.Partitions)
	list(c, &st.Firsts, (*codec).signed)
}
