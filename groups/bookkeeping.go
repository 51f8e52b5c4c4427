package groups

import "github.com/brocklog/brock/internal/wire"

// Bookkeeping reports whether a group log's entry is known to hold no records. A transaction holds them, and a kind that is not listed may.
func Bookkeeping(entry []byte) bool {
	_, fields, err := splitVersion(entry)
	if err != nil {
		return false
	}
	r := wire.Reader{B: fields}
	r.Int() // the leader's time
	switch kind(r.Uint()) {
	case kindUpdateMember, kindLeave, kindExpire, kindDeleteGroup, kindRelease, kindSyncTopics, kindCommit, kindReset, kindFinish,
		kindSaveGeneration, kindKafkaCommit, kindRemoveCommits, kindExpireGroup,
		kindInitProducer, kindAddParticipants, kindEndTransaction, kindFenceProducer, kindFinishEnding, kindTakeStep, kindStageOffsets, kindDropStray, kindNoteOffsets:
		return true
	default:
		return false
	}
}
