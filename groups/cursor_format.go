package groups

import (
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// A cursor can have thousands of parts, so each is written as its difference from the one before.
// It starts with the distance between their indexes, shifted above these flags.
const (
	partHasRecords = 1 << iota
	// partAdvanced says that from and next follow prior. Otherwise all three are equal.
	partAdvanced
	partNewEpoch
	// partNewTopic also makes the index count from 0.
	partNewTopic
	partFlagBits = iota
)

func codeCursor(c *codec, cur *cursor) {
	c.uint(&cur.cluster)
	text(c, &cur.group)
	text(c, &cur.member)
	c.uint(&cur.session)
	c.uint(&cur.stateIndex)
	natural(c, &cur.rotation)
	var last cursorPart
	list(c, &cur.parts, func(c *codec, p *cursorPart) {
		if c.reading {
			*p = readPart(c, last)
		} else {
			writePart(c, *p, last)
		}
		last = *p
	})
}

func writePart(c *codec, p, last cursorPart) {
	flags := 0
	if p.hasRecords {
		flags |= partHasRecords
	}
	if p.next != p.prior {
		flags |= partAdvanced
	}
	if p.epoch != last.epoch {
		flags |= partNewEpoch
	}
	distance := p.index - last.index
	if p.topic != last.topic {
		flags |= partNewTopic
		distance = p.index
	}

	c.w.Len((distance << partFlagBits) | flags)
	if flags&partNewTopic != 0 {
		c.w.String(string(p.topic))
	}
	if flags&partNewEpoch != 0 {
		c.w.Int(int64(p.epoch - last.epoch))
	}
	c.w.Uint(uint64(p.prior))
	if flags&partAdvanced != 0 {
		c.w.Uint(uint64(p.from - p.prior))
		c.w.Uint(uint64(p.next - p.from))
	}
}

func readPart(c *codec, last cursorPart) cursorPart {
	head := c.r.Uint()
	p := cursorPart{topic: last.topic, index: last.index, epoch: last.epoch, hasRecords: head&partHasRecords != 0}
	if head&partNewTopic != 0 {
		p.topic = meta.TopicID(c.r.Text())
		p.index = 0
		c.require(p.topic != last.topic)
	}
	distance := min(head>>partFlagBits, meta.MaxPartitions)
	p.index += int(distance)
	c.require(p.index < meta.MaxPartitions)
	if head&partNewEpoch != 0 {
		p.epoch += uint64(c.r.Int())
	}
	p.prior = record.Offset(c.r.Uint())
	p.from = p.prior
	p.next = p.prior
	if head&partAdvanced != 0 {
		p.from += record.Offset(c.r.Uint())
		p.next = p.from + record.Offset(c.r.Uint())
	}
	c.require(0 <= p.prior && p.prior <= p.from && p.from <= p.next)
	return p
}
