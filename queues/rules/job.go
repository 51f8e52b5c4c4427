package rules

import (
	"hash/fnv"
	"math"

	"github.com/brocklog/brock/internal/record"
)

// Ref names a record within its queue, by lane and offset. The refs of one lane sort by offset.
type Ref uint64

const (
	laneBits = 16
	maxLanes = 1 << laneBits
)

// RefOf returns the ref of an offset in a lane.
func RefOf(lane int, offset record.Offset) Ref { return Ref(offset)<<laneBits | Ref(lane) }

// Lane returns the lane's place in Queue.Lanes.
func (r Ref) Lane() int { return int(r % maxLanes) }

// Offset returns the record's offset in its partition.
func (r Ref) Offset() record.Offset { return record.Offset(r >> laneBits) }

// Key is the hash of a record's key. Keys that collide share a line, which costs time and breaks no order.
type Key uint64

// NoKey is the Key of a record that keeps no order.
const NoKey Key = 0

// KeyOf hashes a key. The result is stored, so the hash can never change.
func KeyOf(key []byte) Key {
	if key == nil {
		return NoKey
	}
	h := fnv.New64a()
	h.Write(key)
	return max(Key(h.Sum64()), 1)
}

// Size is a record's size in units of 256 bytes, rounded up.
type Size uint16

const sizeUnit = 256

// SizeOf returns the Size of that many bytes.
func SizeOf(bytes int) Size { return Size(min((bytes+sizeUnit-1)/sizeUnit, math.MaxUint16)) }

// Bytes is at least the record's size.
func (s Size) Bytes() int64 { return int64(s) * sizeUnit }

// Delivery counts a record's leases, also those that spent no attempt. It tells one receipt from another, and may wrap.
type Delivery uint16

// Job is a record that is to be handed out. A leader may hold a million, so it is small and has no pointer.
type Job struct {
	Ref Ref
	Key Key
	// DueMs is when it becomes ready, or became so, in Unix milliseconds.
	DueMs int64
	Size  Size
	// Delivery is that of its last lease, or 0.
	Delivery Delivery
	// Timed says that it must wait for DueMs. Any other job is ready even if the clock is set back.
	Timed bool
}

// Phase says where a tried record stands. The numbers are stored.
type Phase uint8

// The phases.
const (
	// Leased: a worker has it. Try.Ms is the longest lease that was granted, which a new leader grants again.
	Leased Phase = iota + 1
	// Returned: its lease lapsed or was given back at Try.Ms, and it is ready.
	Returned
	// Delayed: it waits until Try.Ms, or if that is 0, only for its turn.
	Delayed
	// Dying: it is on its way to the dead-letter topic.
	Dying
)

// Try is what is stored of an open record that has been handed out, or given up on.
type Try struct {
	Key      Key
	Ms       int64
	Size     Size
	Delivery Delivery
	// Attempts counts the one that is under way too.
	Attempts uint16
	Phase    Phase
	// slot is the record's place in its page.
	slot uint8
}

func (t Try) job(ref Ref, dueMs int64) Job {
	return Job{Ref: ref, Key: t.Key, DueMs: dueMs, Size: t.Size, Delivery: t.Delivery}
}
