package store

import "sync/atomic"

const (
	// exactReads is how many of a sealed store's reads always fetch only their own pages.
	exactReads = 16
	// nearBytes is how far past one read the next may begin, and still be taken for a replay's.
	nearBytes = 256 << 10
	// farReadBytes is how many bytes of read-ahead each scattered read pays for.
	farReadBytes = 64 << 10
)

// readAhead decides when a store's value logs are worth the kernel's read-ahead, which can fetch half a megabyte for one
// record. They are once a replay shows itself, or once scattered reads are so many that fetching everything costs each of
// them little. It is safe for concurrent use.
type readAhead struct {
	// totalBytes is the size of the value logs. It is set before the first read.
	totalBytes int64

	reads, nearReads atomic.Int64
	lastEnd          atomic.Int64
	on               atomic.Bool
}

// note counts a read of the bytes [from, to) of a value log, and reports whether that one has turned read-ahead on.
func (r *readAhead) note(from, to int) (turnedOn bool) {
	gap := int64(from) - r.lastEnd.Swap(int64(to))
	if 0 <= gap && gap <= nearBytes {
		r.nearReads.Add(1)
	}
	reads := r.reads.Add(1)
	replayed := r.nearReads.Load() > exactReads
	paidFor := reads > exactReads && reads*farReadBytes > r.totalBytes
	if !replayed && !paidFor {
		return false
	}
	return r.on.CompareAndSwap(false, true)
}
