package groups

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// cursorVersion is a cursor's first byte. It also tells a group's cursor from a topic's.
const cursorVersion = 'g'

// Bounds on a cursor from a client. A member may own the partitions of one subscription while it hands over those of another.
const (
	maxCursorParts = 2 * MaxTopics * cluster.MaxPartitions
	maxCursorBytes = 4 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// cursor is the record of one poll: who made it, and what it gave of each partition that the member owned.
type cursor struct {
	// cluster is a hash of the cluster's id, which a restore changes.
	cluster       uint64
	group, member string
	session       uint64
	// seen is the state's index at the poll, so the poll announced every move up to it.
	seen uint64
	// turn rotates which partition is read first.
	turn  int
	parts []part
}

// part is a cursor's place in one partition. prior <= from <= next, and no record was given in [prior, from).
type part struct {
	topic cluster.TopicID
	index int
	epoch uint64
	// prior is the end of the records that earlier polls gave. This poll went from from to next.
	prior, from, next record.Offset
	// gave says that this poll returned records. Retention and compaction can move next without any.
	gave bool
}

// isAbsentOrOf reports whether cur is nil, or is of that member of that group.
func (cur *cursor) isAbsentOrOf(group, member string) bool {
	return cur == nil || (cur.group == group && cur.member == member)
}

// namesEachPartitionOnce holds for every cursor that a poll gave: each topic's parts are together, and in order.
// A checksum does not prove that a poll gave it, and a repeated part would multiply the size of an answer.
func (cur *cursor) namesEachPartitionOnce() bool {
	seen := map[cluster.TopicID]bool{}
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
func (p *part) received() record.Offset {
	if p.gave {
		return p.next
	}
	return p.prior
}

func clusterHash(id string) uint64 { return uint64(crc32.Checksum([]byte(id), castagnoli)) }

// poll identifies the records that the cursor's poll gave.
func (cur *cursor) poll() uint64 {
	h := fnv.New64a()
	h.Write(encode(func(c *codec) {
		for _, p := range cur.parts {
			if p.gave {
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

// A part starts with its index, counted from the part before, shifted above these flags.
const (
	partGave = 1 << iota
	partMoved
	partNewEpoch
	partNewTopic
	partFlagBits = iota
)

func codeCursor(c *codec, cur *cursor) {
	c.uint(&cur.cluster)
	text(c, &cur.group)
	text(c, &cur.member)
	c.uint(&cur.session)
	c.uint(&cur.seen)
	natural(c, &cur.turn)
	var last part
	list(c, &cur.parts, func(c *codec, p *part) {
		if c.reading {
			*p = readPart(c, last)
		} else {
			writePart(c, *p, last)
		}
		last = *p
	})
}

func writePart(c *codec, p, last part) {
	flag := func(set bool, bit int) int {
		if set {
			return bit
		}
		return 0
	}
	if p.topic != last.topic {
		last.index = 0
	}
	head := (p.index-last.index)<<partFlagBits | flag(p.gave, partGave) | flag(p.next != p.prior, partMoved) |
		flag(p.epoch != last.epoch, partNewEpoch) | flag(p.topic != last.topic, partNewTopic)
	c.w.Len(head)
	if head&partNewTopic != 0 {
		c.w.String(string(p.topic))
	}
	if head&partNewEpoch != 0 {
		c.w.Int(int64(p.epoch - last.epoch))
	}
	c.w.Uint(uint64(p.prior))
	if head&partMoved != 0 {
		c.w.Uint(uint64(p.from - p.prior))
		c.w.Uint(uint64(p.next - p.from))
	}
}

func readPart(c *codec, last part) part {
	head := c.r.Uint()
	p := part{topic: last.topic, index: last.index, epoch: last.epoch, gave: head&partGave != 0}
	if head&partNewTopic != 0 {
		p.topic, p.index = cluster.TopicID(c.r.Text()), 0
		c.require(p.topic != last.topic)
	}
	p.index += int(min(head>>partFlagBits, cluster.MaxPartitions))
	if head&partNewEpoch != 0 {
		p.epoch += uint64(c.r.Int())
	}
	p.prior = record.Offset(c.r.Uint())
	p.from, p.next = p.prior, p.prior
	if head&partMoved != 0 {
		p.from += record.Offset(c.r.Uint())
		p.next = p.from + record.Offset(c.r.Uint())
	}
	c.require(p.index < cluster.MaxPartitions && 0 <= p.prior && p.prior <= p.from && p.from <= p.next)
	return p
}

// String is the cursor as clients carry it: version, fields and CRC-32C, in base64url.
func (cur *cursor) String() string {
	b := encode(func(c *codec) {
		c.w.B = append(make([]byte, 0, 128+8*len(cur.parts)), cursorVersion)
		codeCursor(c, cur)
	})
	return base64.RawURLEncoding.EncodeToString(binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)))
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
