package groups

import (
	"fmt"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// formatVersion starts every entry and snapshot. It covers their layout and what applying an entry does, and only rises.
const formatVersion = 1

// command is the content of one entry, which is: formatVersion, the leader's time, the command's kind, its fields.
type command interface {
	// apply changes nothing if it returns an error.
	apply(*state) (any, error)
	kind() kind
	code(*codec)
}

// kind numbers are stored.
type kind int

const (
	kindAttend kind = iota + 1
	kindLeave
	kindExpire
	kindDeleteGroup
	kindRelease
	kindAlign
	kindCommit
	kindReset
	kindTransact
	kindFinish
)

var commands = map[kind]func() command{
	kindAttend:      func() command { return new(attend) },
	kindLeave:       func() command { return new(leave) },
	kindExpire:      func() command { return new(expire) },
	kindDeleteGroup: func() command { return new(deleteGroup) },
	kindRelease:     func() command { return new(release) },
	kindAlign:       func() command { return new(align) },
	kindCommit:      func() command { return new(commit) },
	kindReset:       func() command { return new(reset) },
	kindTransact:    func() command { return new(transact) },
	kindFinish:      func() command { return new(finish) },
}

func (*attend) kind() kind      { return kindAttend }
func (*leave) kind() kind       { return kindLeave }
func (*expire) kind() kind      { return kindExpire }
func (*deleteGroup) kind() kind { return kindDeleteGroup }
func (*release) kind() kind     { return kindRelease }
func (*align) kind() kind       { return kindAlign }
func (*commit) kind() kind      { return kindCommit }
func (*reset) kind() kind       { return kindReset }
func (*transact) kind() kind    { return kindTransact }
func (*finish) kind() kind      { return kindFinish }

func encodeEntry(cmd command, atMs int64) []byte {
	return encode(func(c *codec) {
		c.w.Uint(formatVersion)
		c.w.Int(atMs)
		codeCommand(c, &cmd)
	})
}

func codeCommand(c *codec, cmd *command) {
	if !c.reading {
		c.w.Uint(uint64((*cmd).kind()))
		(*cmd).code(c)
		return
	}
	number := c.r.Uint()
	blank := commands[kind(number)]
	if blank == nil {
		// Kinds count from 1, and are only ever added.
		c.newer = number > 0
		c.require(false)
		return
	}
	*cmd = blank()
	(*cmd).code(c)
}

// afterVersion returns what follows the format version.
func afterVersion(b []byte) ([]byte, error) {
	r := wire.Reader{B: b}
	switch version := r.Uint(); {
	case version > formatVersion:
		return nil, fmt.Errorf("group format %d: %w", version, problem.ErrNewerFormat)
	case version == 0:
		return nil, wire.ErrMalformed
	}
	return r.B, nil
}

func decodeEntry(b []byte) (cmd command, atMs int64, err error) {
	if b, err = afterVersion(b); err != nil {
		return nil, 0, err
	}
	err = decode(b, func(c *codec) {
		atMs = c.r.Int()
		codeCommand(c, &cmd)
	})
	return cmd, atMs, err
}

// outcome is what applying an entry gave.
type outcome struct {
	value any
	err   error
}

func (s *state) apply(index uint64, atMs int64, cmd command) outcome {
	s.index, s.nowMs, s.disturbed = index, atMs, nil
	s.ledger.prune(atMs)
	value, err := cmd.apply(s)
	return outcome{value, err}
}

func (e *attend) code(c *codec) {
	text(c, &e.group)
	text(c, &e.member)
	optional(c, &e.cursor, codeCursor)
	c.bool(&e.commit)
	var last cluster.TopicID
	list(c, &e.topics, func(c *codec, w *wanted) {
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
	list(c, &e.members, func(c *codec, m *silent) {
		text(c, &m.name)
		c.uint(&m.newest)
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

func (e *align) code(c *codec) {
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
	c.require(ref.Partitions >= 1 && ref.Partitions <= cluster.MaxPartitions)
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
	c.require(o.partitions <= cluster.MaxPartitions)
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
