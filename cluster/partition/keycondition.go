package partition

import (
	"errors"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Finding a key's newest record may wait for the disk, which a Leader must not. So its caller looks the key up
// first, and the Leader only makes sure, from memory, that nothing has happened to the key since.

// ErrLookAgain says that the key may have changed since it was looked up. Nothing was stored.
var ErrLookAgain = errors.New("the key may have changed since it was looked up")

// KeyCondition asks that a key's newest record be at an offset. NoOffset asks that it have none, or a tombstone.
type KeyCondition struct {
	Key      []byte
	Expected record.Offset
	// Seen is what the leader's replica held, at some moment after the request arrived.
	Seen KeySighting
}

// KeySighting is what a stored log said of a key.
type KeySighting struct {
	// Offset is that of the key's newest record, or NoOffset if it has none or that is a tombstone.
	Offset record.Offset
	// InTransaction says that the key has a record in an open transaction, or behind one.
	InTransaction bool
	// LastErasure, Applied and End were the log's before the search began.
	LastErasure uint64
	Applied     engine.Index
	End         record.Offset
}

// judge returns nil if the condition holds at the leader's next offset.
func (c *KeyCondition) judge(l *Leader) (Step, error) {
	seen := &c.Seen
	switch {
	case seen.Applied < l.keys.sightingsFrom:
		return Step{Answer: AfterEarlierEntries}, ErrLookAgain
	case seen.InTransaction:
		return Step{Answer: AtOnce}, problem.New(problem.Unavailable,
			"the key %.200q has a record that an open Kafka transaction holds back on %s; try again once that has ended", c.Key, l.name())
	case seen.Offset != c.Expected:
		// The sighting was current when it was made, provided that this replica still leads.
		return Step{Answer: AfterQuorum}, c.conflict(l)
	case l.keys.mayBeErasedAfter(seen.LastErasure, c.Key):
		return Step{Answer: AfterEarlierEntries}, ErrLookAgain
	case l.keys.mayHold(c.Key):
		return Step{Answer: AfterEarlierEntries}, ErrLookAgain
	case l.stored.MayHaveKeySince(c.Key, seen.End):
		return Step{Answer: AtOnce}, ErrLookAgain
	}
	return Step{}, nil
}

func (c *KeyCondition) conflict(l *Leader) error {
	conflict := problem.New(problem.KeyConflict, "expected_key_offset is %d, but the newest record of the key %.200q is at offset %d of %s; "+
		"read what was written since, then try again", c.Expected, c.Key, c.Seen.Offset, l.name())
	if c.Seen.Offset == NoOffset {
		conflict = problem.New(problem.KeyConflict, "expected_key_offset is %d, but the key %.200q has no record in %s, or was deleted; "+
			"send -1 to begin it", c.Expected, c.Key, l.name())
	}
	conflict.KeyOffset = new(int64(c.Seen.Offset))
	return conflict
}
