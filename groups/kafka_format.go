package groups

import (
	"bytes"
	"math"

	"github.com/brocklog/brock/groups/classic"
)

// This file is the stored layout of what format 2 added.

func (e *saveGeneration) code(c *codec) {
	text(c, &e.group)
	codeGeneration(c, &e.generation)
}

func (e *kafkaCommit) code(c *codec) {
	text(c, &e.group)
	c.signed(&e.generation)
	list(c, &e.positions, codePosition)
	list(c, &e.removals, codePartitionID)
}

func (e *removeCommits) code(c *codec) {
	text(c, &e.group)
	list(c, &e.removals, codePartitionID)
}

func (e *expireGroup) code(c *codec) {
	text(c, &e.group)
	c.signed(&e.lastUsedMs)
}

func (e *noteOffsets) code(c *codec) { list(c, &e.notes, codeOffsetNote) }

func codeOffsetNote(c *codec, note *offsetNote) {
	c.uint(&note.index)
	codePartitionID(c, &note.partition)
	natural(c, &note.first)
}

func codePartitionID(c *codec, id *partitionID) {
	text(c, &id.topic)
	natural(c, &id.index)
}

func codeKafkaPart(c *codec, part *kafkaPart) {
	codeGeneration(c, &part.generation)
	c.bool(&part.expires)
	c.signed(&part.lastUsedMs)
}

func codeGeneration(c *codec, g *classic.Generation) {
	number := int64(g.Number)
	natural(c, &number)
	c.require(number <= math.MaxInt32)
	if c.reading {
		g.Number = int32(number)
	}
	text(c, &g.ProtocolType)
	text(c, &g.Protocol)
	text(c, &g.Leader)
	list(c, &g.Members, func(c *codec, m *classic.Member) {
		text(c, &m.ID)
		text(c, &m.InstanceID)
		text(c, &m.ClientID)
		text(c, &m.ClientHost)
		natural(c, &m.SessionTimeout)
		natural(c, &m.RebalanceTimeout)
		list(c, &m.Protocols, func(c *codec, p *classic.Protocol) {
			text(c, &p.Name)
			ownBytes(c, &p.Metadata)
		})
		ownBytes(c, &m.Assignment)
	})
}

// ownBytes is like text. What it reads is a copy, so the state keeps no entry or snapshot alive.
func ownBytes(c *codec, v *[]byte) {
	if c.reading {
		*v = bytes.Clone(c.r.Bytes())
	} else {
		c.w.Bytes(*v)
	}
}
