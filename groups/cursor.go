package groups

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// cursorVersion is a cursor's first byte. It also tells a group's cursor from a topic's.
const cursorVersion = 'g'

// Bounds on a cursor from a client. A member may own the partitions of one subscription while it hands over those of another.
const (
	maxCursorParts = 2 * MaxTopics * meta.MaxPartitions
	maxCursorBytes = 4 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// cursor is the record of one poll: who made it, and what it gave of each partition that the member owned.
// Once a poll has been answered with it, it never changes.
type cursor struct {
	// cluster is a hash of the cluster's id, which a restore changes.
	cluster       uint64
	group, member string
	session       uint64
	// stateIndex is the state's index at the poll, so the poll announced every move up to it.
	stateIndex uint64
	// rotation picks which partition is read first. It counts the polls, up to rotations.
	rotation int
	parts    []cursorPart
}

const rotations = 1 << 20

// cursorPart is a cursor's place in one partition.
//
//  1. 0 <= prior <= from <= next.
//  2. No record was given in [prior, from).
type cursorPart struct {
	topic meta.TopicID
	index int
	epoch uint64
	// prior is the end of the records that earlier polls gave. This poll went from from to next.
	prior, from, next record.Offset
	// hasRecords says that this poll returned records. Retention and compaction can move next without any.
	hasRecords bool
}

// isAbsentOrOf reports whether cur is nil, or is of that member of that group.
func (cur *cursor) isAbsentOrOf(group, member string) bool {
	return cur == nil || (cur.group == group && cur.member == member)
}

// namesEachPartitionOnce holds for every cursor that a poll gave: each topic's parts are together, and in order.
// A checksum does not prove that a poll gave it, and a repeated part would multiply the size of an answer.
func (cur *cursor) namesEachPartitionOnce() bool {
	seen := map[meta.TopicID]bool{}
	for i, at := range cur.parts {
		if i > 0 && at.topic == cur.parts[i-1].topic {
			if at.index <= cur.parts[i-1].index {
				return false
			}
			continue
		}
		if seen[at.topic] {
			return false
		}
		seen[at.topic] = true
	}
	return true
}

// received is the end of the records that the cursor's holder has been given.
func (p *cursorPart) received() record.Offset {
	if p.hasRecords {
		return p.next
	}
	return p.prior
}

func clusterHash(id string) uint64 { return uint64(crc32.Checksum([]byte(id), castagnoli)) }

// hasRecords reports whether the cursor's poll gave any.
func (cur *cursor) hasRecords() bool {
	return slices.ContainsFunc(cur.parts, func(p cursorPart) bool { return p.hasRecords })
}

// pollID identifies the records that the cursor's poll gave. It is stored, so it must not change.
func (cur *cursor) pollID() uint64 {
	h := fnv.New64a()
	h.Write(encode(func(c *codec) {
		for _, p := range cur.parts {
			if p.hasRecords {
				text(c, &p.topic)
				natural(c, &p.index)
				c.uint(&p.epoch)
				natural(c, &p.from)
				natural(c, &p.next)
			}
		}
	}))
	return h.Sum64()
}

// String is the cursor as clients carry it: version, fields and CRC-32C, in base64url.
func (cur *cursor) String() string {
	b := encode(func(c *codec) {
		c.w.B = append(make([]byte, 0, 128+8*len(cur.parts)), cursorVersion)
		codeCursor(c, cur)
	})
	b = binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
	return base64.RawURLEncoding.EncodeToString(b)
}

// decodeCursor is the reverse of String. It returns nil for anything that String cannot have made of a poll.
func decodeCursor(s string) *cursor {
	if len(s) > maxCursorBytes {
		return nil
	}
	b, err := base64.RawURLEncoding.Strict().DecodeString(s)
	if err != nil || len(b) <= crc32.Size || b[0] != cursorVersion {
		return nil
	}
	body, checksum := b[:len(b)-crc32.Size], b[len(b)-crc32.Size:]
	if crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(checksum) {
		return nil
	}
	cur := new(cursor)
	err = decode(body[1:], func(c *codec) { codeCursor(c, cur) })
	if err != nil || len(cur.parts) > maxCursorParts || !cur.namesEachPartitionOnce() {
		return nil
	}
	return cur
}

// parseCursor reads a cursor of that group and, unless member is "", of that member.
func parseCursor(s, group, member string) (*cursor, error) {
	cur := decodeCursor(s)
	if cur == nil {
		return nil, problem.Invalid("cursor is not one that a group's poll returned; send the cursor of the last poll unchanged")
	}
	if cur.group != group {
		return nil, problem.Invalid("cursor belongs to group %.249q, not to %q; send a cursor from a poll of this group", cur.group, group)
	}
	if member != "" && cur.member != member {
		return nil, problem.Invalid("cursor belongs to member %.249q, not to %q; send a cursor from this member's own poll", cur.member, member)
	}
	return cur, nil
}
