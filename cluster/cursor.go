package cluster

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// A cursor's first byte is its version. Clients keep cursors for long, so every version stays readable.
const (
	endlessCursor = 1
	// endingCursor adds where the read ends. It needs meta.VersionStrict.
	endingCursor = 2
)

// unread stands for a partition's start, wherever retention has moved that.
const unread record.Offset = -1

// cursor is a reader's place in each partition of a topic.
type cursor struct {
	origin origin
	// turn is the partition whose turn it is to go first in the next read.
	turn int
	next []record.Offset
	// until, if not nil, is where the read ends in each partition. It reads nothing of those that were added since.
	until []record.Offset
}

// origin holds hashes that tell why a cursor does not belong to a topic.
type origin struct{ name, cluster, topic [4]byte }

func originOf(clusterID string, t *meta.Topic) origin {
	hash := func(s string) [4]byte {
		sum := sha256.Sum256([]byte(s))
		return [4]byte(sum[:])
	}
	return origin{hash(t.Name), hash(clusterID), hash(string(t.ID))}
}

func (c *cursor) String() string {
	version := byte(endlessCursor)
	if c.until != nil {
		version = endingCursor
	}
	w := wire.Writer{B: slices.Concat([]byte{version}, c.origin.name[:], c.origin.cluster[:], c.origin.topic[:])}
	w.Len(c.turn)
	writeOffsets(&w, c.next)
	if c.until != nil {
		writeOffsets(&w, c.until)
	}
	return base64.RawURLEncoding.EncodeToString(binary.LittleEndian.AppendUint32(w.B, crc32.ChecksumIEEE(w.B)))
}

func writeOffsets(w *wire.Writer, offsets []record.Offset) {
	w.Len(len(offsets))
	for _, offset := range offsets {
		w.Uint(uint64(offset - unread))
	}
}

func readOffsets(r *wire.Reader) []record.Offset {
	offsets := make([]record.Offset, min(r.Len(), meta.MaxPartitions))
	for i := range offsets {
		offsets[i] = record.Offset(r.Uint()) + unread
		if offsets[i] < unread {
			r.Fail()
		}
	}
	return offsets
}

var errBadCursor = problem.Invalid("cursor is not one that a read of a topic gave; pass it on exactly as it came, or leave it out")

func parseCursor(text string, want origin, topic string) (*cursor, error) {
	b, err := base64.RawURLEncoding.DecodeString(text)
	end := len(b) - crc32.Size
	if err != nil || end < 1 || b[0] < endlessCursor || b[0] > endingCursor || binary.LittleEndian.Uint32(b[end:]) != crc32.ChecksumIEEE(b[:end]) {
		return nil, errBadCursor
	}
	r, c := wire.Reader{B: b[1:end]}, new(cursor)
	for _, hash := range []*[4]byte{&c.origin.name, &c.origin.cluster, &c.origin.topic} {
		copy(hash[:], r.Raw(len(hash)))
	}
	c.turn = int(r.Uint() % meta.MaxPartitions)
	c.next = readOffsets(&r)
	if b[0] == endingCursor {
		c.until = readOffsets(&r)
	}
	switch {
	case r.Close() != nil:
		return nil, errBadCursor
	case c.origin.name != want.name:
		return nil, problem.Invalid("cursor belongs to another topic than %s; use it there, or leave it out", topic)
	case c.origin.cluster != want.cluster:
		return nil, problem.Invalid("cursor is from another cluster, or from before a restore; start again with from")
	case c.origin.topic != want.topic:
		return nil, problem.New(problem.TopicNotFound, "cursor belongs to an earlier topic named %s, which was deleted; start again without it", topic)
	}
	return c, nil
}

// endIn returns how far to read a partition that now ends at end.
func (c *cursor) endIn(partition int, end record.Offset) record.Offset {
	switch {
	case c.until == nil:
		return end
	case partition < len(c.until):
		return min(end, c.until[partition])
	}
	return 0
}

// endedIn reports whether the read has an end in the partition, and has reached it.
func (c *cursor) endedIn(partition int) bool {
	return c.until != nil && max(c.next[partition], 0) >= c.endIn(partition, math.MaxInt64)
}

func (c *cursor) ended() bool {
	for partition := range c.next {
		if !c.endedIn(partition) {
			return false
		}
	}
	return true
}

// turnAmong returns the place of the first range at or after the cursor's turn.
func (c *cursor) turnAmong(ranges []Range) int {
	return max(0, slices.IndexFunc(ranges, func(r Range) bool { return r.Partition.Index >= c.turn }))
}

// advance moves past what was read of ranges. The first partition that got
// nothing goes first next time; if all got something, the turn just moves on.
func (c *cursor) advance(ranges []Range, read []Slice) (caughtUp bool) {
	first, turn := c.turnAmong(ranges), -1
	caughtUp = true
	for step := range ranges {
		i := (first + step) % len(ranges)
		r, s := ranges[i], read[i]
		if s.Next < r.End {
			caughtUp = false
		}
		if s.Next > r.From {
			c.next[r.Partition.Index] = s.Next
		} else if turn < 0 {
			turn = r.Partition.Index
		}
	}
	switch {
	case caughtUp:
		c.turn = 0 // so that readers at the tail have equal cursors, and can share their reads
	case turn >= 0:
		c.turn = turn
	default:
		c.turn = ranges[(first+1)%len(ranges)].Partition.Index
	}
	return caughtUp
}
