package groups

import (
	"fmt"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// A format version starts every entry and snapshot. It covers their layout and what applying an entry does, and only rises.
// Each is written in the oldest version that can hold it, so that older nodes read all that they are sent.
const (
	firstFormat = 1
	// kafkaFormat adds what Kafka's clients store, and offset notes. It needs meta.VersionStrict.
	kafkaFormat = 2
	// formatVersion is the newest that this release reads.
	formatVersion = kafkaFormat
)

// command is the content of one entry, which is: the format version, the leader's time, the command's kind, its fields.
type command interface {
	// apply is deterministic. Same result everywhere: it changes nothing if it returns an error.
	apply(*state) (any, error)
	kind() kind
	code(*codec)
}

// kind numbers are stored.
type kind int

const (
	kindUpdateMember kind = iota + 1
	kindLeave
	kindExpire
	kindDeleteGroup
	kindRelease
	kindSyncTopics
	kindCommit
	kindReset
	kindTransact
	kindFinish
	kindSaveGeneration
	kindKafkaCommit
	kindRemoveCommits
	kindExpireGroup
	kindInitProducer
	kindAddParticipants
	kindEndTransaction
	kindFenceProducer
	kindFinishEnding
	kindTakeStep
	kindStageOffsets
	kindDropStray
	kindNoteOffsets
)

// format returns the version that brought the kind.
func (k kind) format() uint64 {
	if k >= kindSaveGeneration {
		return kafkaFormat
	}
	return firstFormat
}

var commands = map[kind]func() command{
	kindUpdateMember: func() command { return new(updateMember) },
	kindLeave:        func() command { return new(leave) },
	kindExpire:       func() command { return new(expire) },
	kindDeleteGroup:  func() command { return new(deleteGroup) },
	kindRelease:      func() command { return new(release) },
	kindSyncTopics:   func() command { return new(syncTopics) },
	kindCommit:       func() command { return new(commit) },
	kindReset:        func() command { return new(reset) },
	kindTransact:     func() command { return new(transact) },
	kindFinish:       func() command { return new(finish) },

	kindSaveGeneration: func() command { return new(saveGeneration) },
	kindKafkaCommit:    func() command { return new(kafkaCommit) },
	kindRemoveCommits:  func() command { return new(removeCommits) },
	kindExpireGroup:    func() command { return new(expireGroup) },

	kindInitProducer:    func() command { return new(initProducer) },
	kindAddParticipants: func() command { return new(addParticipants) },
	kindEndTransaction:  func() command { return new(endTransaction) },
	kindFenceProducer:   func() command { return new(fenceProducer) },
	kindFinishEnding:    func() command { return new(finishEnding) },
	kindTakeStep:        func() command { return new(takeStep) },
	kindStageOffsets:    func() command { return new(stageOffsets) },
	kindDropStray:       func() command { return new(dropStray) },
	kindNoteOffsets:     func() command { return new(noteOffsets) },
}

func (*updateMember) kind() kind { return kindUpdateMember }
func (*leave) kind() kind        { return kindLeave }
func (*expire) kind() kind       { return kindExpire }
func (*deleteGroup) kind() kind  { return kindDeleteGroup }
func (*release) kind() kind      { return kindRelease }
func (*syncTopics) kind() kind   { return kindSyncTopics }
func (*commit) kind() kind       { return kindCommit }
func (*reset) kind() kind        { return kindReset }
func (*transact) kind() kind     { return kindTransact }
func (*finish) kind() kind       { return kindFinish }

func (*saveGeneration) kind() kind { return kindSaveGeneration }
func (*kafkaCommit) kind() kind    { return kindKafkaCommit }
func (*removeCommits) kind() kind  { return kindRemoveCommits }
func (*expireGroup) kind() kind    { return kindExpireGroup }

func (*initProducer) kind() kind    { return kindInitProducer }
func (*addParticipants) kind() kind { return kindAddParticipants }
func (*endTransaction) kind() kind  { return kindEndTransaction }
func (*fenceProducer) kind() kind   { return kindFenceProducer }
func (*finishEnding) kind() kind    { return kindFinishEnding }
func (*takeStep) kind() kind        { return kindTakeStep }
func (*stageOffsets) kind() kind    { return kindStageOffsets }
func (*dropStray) kind() kind       { return kindDropStray }
func (*noteOffsets) kind() kind     { return kindNoteOffsets }

func encodeEntry(cmd command, atMs int64) []byte {
	return encode(func(c *codec) {
		c.w.Uint(cmd.kind().format())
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

// splitVersion returns the format version, and what follows it.
func splitVersion(b []byte) (version uint64, rest []byte, err error) {
	r := wire.Reader{B: b}
	version = r.Uint()
	switch {
	case version > formatVersion:
		return 0, nil, fmt.Errorf("group format %d: %w", version, problem.ErrNewerFormat)
	case version == 0:
		return 0, nil, wire.ErrMalformed
	}
	return version, r.B, nil
}

func decodeEntry(b []byte) (cmd command, atMs int64, err error) {
	_, b, err = splitVersion(b)
	if err != nil {
		return nil, 0, err
	}
	err = decode(b, func(c *codec) {
		atMs = c.r.Int()
		codeCommand(c, &cmd)
	})
	return cmd, atMs, err
}
