package engine

import (
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
)

// cheapRewriteBytes is the size below which a segment is rewritten for any gain at all.
const cheapRewriteBytes = 4 << 20

// segmentUsage is what the compactor would find in a segment.
type segmentUsage struct {
	totalBytes, deadBytes int64
	// entries and tableRows are about what a rewrite would keep.
	entries, tableRows int
	// stale says that it holds users' data that should be gone, however little.
	stale bool
	// superseded says that it holds records that newer ones have replaced, and that may go.
	superseded bool
	// needed says that something in it is live. Unlike the rest, it never rests on an estimate.
	needed bool
}

func (u segmentUsage) liveBytes() int64 { return max(0, u.totalBytes-u.deadBytes) }

// measure needs the engine's mu.
func (c *compactor) measure(s *segment.Segment) segmentUsage {
	if s.IndexLost() {
		return segmentUsage{needed: c.lostIndexMatters(s)}
	}
	var u segmentUsage
	for x := range s.Extents() {
		c.measureExtent(&u, &x)
	}
	// Records that were only replaced wait until their segment is wasteful. If they
	// had a deadline too, scattered updates would rewrite a whole topic again and again.
	if u.superseded && (s.Deleted || u.liveBytes() < cheapRewriteBytes) {
		u.stale = true
	}
	return u
}

// needed is measure for that one answer, which the first live extent gives. It needs the engine's mu.
func (c *compactor) needed(s *segment.Segment) bool {
	if s.IndexLost() {
		return c.lostIndexMatters(s)
	}
	var u segmentUsage
	for x := range s.Extents() {
		c.measureExtent(&u, &x)
		if u.needed {
			return true
		}
	}
	return false
}

// lostIndexMatters reports whether a segment whose contents are unknown may hold anything live.
func (c *compactor) lostIndexMatters(s *segment.Segment) bool {
	for _, l := range c.engine.logs {
		if l.indexLost && l.hasGap() {
			return true
		}
		// A repair may still find the erasure there. Without it, the erased records would come back.
		if l.erasureLost() {
			return true
		}
	}
	return s.ReceiptsExpireMs > c.nowMs
}

func (c *compactor) measureExtent(u *segmentUsage, x *segment.Extent) {
	receiptBytes := int64(x.Receipts * index.ReceiptRowBytes)
	totalBytes := x.StoredBytes + x.OrphanBytes + receiptBytes
	u.totalBytes += totalBytes
	l := c.engine.logs[x.Log]
	if l == nil {
		u.deadBytes += totalBytes
		u.stale = true
		return
	}

	u.deadBytes += x.OrphanBytes
	// An orphan is a copy, and must go when its original may.
	if x.OrphanBytes > 0 && x.FirstOrphan <= l.saved.Floor && !l.mayLinger(x) {
		u.stale = true
	}

	if x.ReceiptsExpireMs <= c.nowMs {
		u.deadBytes += receiptBytes
	} else {
		u.needed = true
		u.tableRows += x.Receipts
	}

	if x.Entries > 0 {
		c.measureEntries(u, l, x)
	}
}

func (c *compactor) measureEntries(u *segmentUsage, l *Log, x *segment.Extent) {
	deadBytes, stale := l.deadEntries(x)
	deadBytes = max(0, deadBytes-l.erasures.entryBytesIn(x))
	if deadBytes != x.StoredBytes {
		u.needed = true
	}
	// From here on deadBytes is an estimate.
	if l.state.Kind.Compacts() && x.LastIndex <= l.saved.Floor && !c.tooYoungToCompact(l, x) {
		supersededBytes := x.Segment.Superseded[l.id]
		deadBytes = min(x.StoredBytes, deadBytes+supersededBytes)
		stale = stale || c.tombstonesDue(l, x)
		u.superseded = u.superseded || supersededBytes > 0
	}
	u.deadBytes += deadBytes
	u.stale = u.stale || stale
	liveShare := float64(x.StoredBytes-deadBytes) / float64(x.StoredBytes)
	u.entries += int(liveShare * float64(x.Entries))
	u.tableRows += int(liveShare * float64(x.Keys))
}

// deadEntries counts the bytes of the extent's entries that are wholly below both the compact limit and the start.
// stale says that a rewrite would remove some users' data. It needs the engine's mu.
func (l *Log) deadEntries(x *segment.Extent) (deadBytes int64, stale bool) {
	limit, start := l.compactLimit(), l.saved.Start
	hasRecords := x.End > x.Base
	switch {
	case l.importing || x.FirstIndex > limit:
		return 0, false
	case l.state.Kind == Internal:
		return x.StoredThrough(limit), !l.mayLinger(x)
	case x.LastIndex <= limit && (x.End <= start || !hasRecords):
		return x.StoredBytes, hasRecords
	case x.Base >= start:
		return 0, false
	}
	rows, err := x.LoadRows()
	if err != nil {
		return 0, false
	}
	place := rows.Search(func(row index.Row) bool { return row.Index > limit || row.End > start })
	deadRecordBytes, deadBytes := rows.SumsBefore(place)
	firstLive := rows.At(place)
	partlyDead := firstLive.Index <= limit && firstLive.Base < start
	return deadBytes, deadRecordBytes > 0 || partlyDead
}
