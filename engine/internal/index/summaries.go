package index

import (
	"math"
	"math/bits"
	"sort"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
)

// The columns of Summaries.
const (
	columnLog = iota
	columnFirstRow
	columnEntries
	columnFirstIndex
	columnIndexes
	columnLastTerm
	columnBase
	columnOffsets
	columnSizeBytes
	columnStoredBytes
	columnMaxTimestamp
	columnLastAppendedAt
	columnOldestTombstone
	columnUnreadable
	columnKeys
	columnReceipts
	columnReceiptsExpire
	columnFirstOrphan
	columnOrphanBytes
	columnCount
)

// Summaries is a sealed segment's summaries, in the order of their logs. A node keeps one for every log in every
// segment, so each takes only the bits by which its fields differ from the segment's others: a tenth of a Summary or so.
// It never changes, and the zero value has none.
type Summaries struct {
	count, rowBits int
	columns        [columnCount]column
	words          []uint64

	// StoredBytes and Unreadable are sums, and OldestTombstoneMs the lowest that is not 0.
	StoredBytes       int64
	Unreadable        int
	OldestTombstoneMs int64
}

// column stores a 0 as 0, since most fields have that for "none", and any other value as its distance above below.
type column struct {
	below    uint64
	firstBit uint16
	width    uint8
}

// Pack takes summaries in the order of their logs, which is also that of their rows.
func Pack(summaries []Summary) Summaries {
	p := Summaries{count: len(summaries)}
	var lowest, highest [columnCount]uint64
	eachRow(summaries, func(s *Summary, values *[columnCount]uint64) {
		p.addToTotals(s)
		for i, v := range values {
			// A 0 wraps round, and so is never the lowest.
			lowest[i] = min(lowest[i]-1, v-1) + 1
			highest[i] = max(highest[i], v)
		}
	})
	for i := range p.columns {
		below := max(lowest[i], 1) - 1
		width := bits.Len64(highest[i] - below)
		p.columns[i] = column{below: below, firstBit: uint16(p.rowBits), width: uint8(width)}
		p.rowBits += width
	}

	// Two spare words let every access take a pair.
	p.words = make([]uint64, p.count*p.rowBits/64+2)
	at := 0
	eachRow(summaries, func(_ *Summary, values *[columnCount]uint64) {
		for i, v := range values {
			if v != 0 {
				stored := v - p.columns[i].below
				p.words[at/64] |= stored << (at % 64)
				p.words[at/64+1] |= stored >> (64 - at%64)
			}
			at += int(p.columns[i].width)
		}
	})
	return p
}

func (p *Summaries) addToTotals(s *Summary) {
	p.StoredBytes += s.StoredBytes
	p.Unreadable += s.Unreadable
	if s.OldestTombstoneMs != 0 && (p.OldestTombstoneMs == 0 || s.OldestTombstoneMs < p.OldestTombstoneMs) {
		p.OldestTombstoneMs = s.OldestTombstoneMs
	}
}

// eachRow gives each summary as its columns. At does the reverse.
func eachRow(summaries []Summary, use func(*Summary, *[columnCount]uint64)) {
	var values [columnCount]uint64
	firstRow := 0
	for i := range summaries {
		s := &summaries[i]
		values = [columnCount]uint64{
			columnLog:             uint64(s.Log),
			columnFirstRow:        uint64(firstRow),
			columnEntries:         uint64(s.Entries),
			columnFirstIndex:      uint64(s.FirstIndex),
			columnIndexes:         uint64(s.LastIndex - s.FirstIndex),
			columnLastTerm:        s.LastTerm,
			columnBase:            uint64(s.Base),
			columnOffsets:         uint64(s.End - s.Base),
			columnSizeBytes:       uint64(s.SizeBytes),
			columnStoredBytes:     uint64(s.StoredBytes),
			columnMaxTimestamp:    uint64(s.MaxTimestampMs - math.MinInt64), // that is its "none"
			columnLastAppendedAt:  uint64(s.LastAppendedAtMs),
			columnOldestTombstone: uint64(s.OldestTombstoneMs),
			columnUnreadable:      uint64(s.Unreadable),
			columnKeys:            uint64(s.Keys),
			columnReceipts:        uint64(s.Receipts),
			columnReceiptsExpire:  uint64(s.ReceiptsExpireMs),
			columnFirstOrphan:     uint64(s.FirstOrphan),
			columnOrphanBytes:     uint64(s.OrphanBytes),
		}
		use(s, &values)
		firstRow += s.Entries
	}
}

func (p *Summaries) value(place, column int) uint64 {
	c := &p.columns[column]
	if c.width == 0 {
		return 0
	}
	at := uint(place*p.rowBits) + uint(c.firstBit)
	stored := p.words[at/64]>>(at%64) | p.words[at/64+1]<<(64-at%64)
	stored &= 1<<c.width - 1
	if stored == 0 {
		return 0
	}
	return c.below + stored
}

// Len counts the summaries.
func (p *Summaries) Len() int { return p.count }

// At returns the summary at a place, and where its rows begin among the segment's.
func (p *Summaries) At(place int) (s Summary, firstRow int) {
	get := func(column int) uint64 { return p.value(place, column) }
	s.Log = p.LogAt(place)
	s.Entries = int(get(columnEntries))
	s.FirstIndex = entry.Index(get(columnFirstIndex))
	s.LastIndex = s.FirstIndex + entry.Index(get(columnIndexes))
	s.LastTerm = get(columnLastTerm)
	s.Base = record.Offset(get(columnBase))
	s.End = s.Base + record.Offset(get(columnOffsets))
	s.SizeBytes = int64(get(columnSizeBytes))
	s.StoredBytes = int64(get(columnStoredBytes))
	s.MaxTimestampMs = int64(get(columnMaxTimestamp)) + math.MinInt64
	s.LastAppendedAtMs = int64(get(columnLastAppendedAt))
	s.OldestTombstoneMs = int64(get(columnOldestTombstone))
	s.Unreadable = int(get(columnUnreadable))
	s.Keys = int(get(columnKeys))
	s.Receipts = int(get(columnReceipts))
	s.ReceiptsExpireMs = int64(get(columnReceiptsExpire))
	s.FirstOrphan = entry.Index(get(columnFirstOrphan))
	s.OrphanBytes = int64(get(columnOrphanBytes))
	return s, int(get(columnFirstRow))
}

// LogAt is At for the log alone.
func (p *Summaries) LogAt(place int) entry.LogID { return entry.LogID(p.value(place, columnLog)) }

// Find returns the place of a log's summary.
func (p *Summaries) Find(log entry.LogID) (place int, found bool) {
	last := p.count - 1
	if last < 0 || log < p.LogAt(0) || log > p.LogAt(last) {
		return 0, false
	}
	// Logs rise by at least one, which leaves few places to try where most have a summary.
	low := last - int(min(p.LogAt(last)-log, entry.LogID(last)))
	high := int(min(log-p.LogAt(0), entry.LogID(last)))
	place = low + sort.Search(high-low, func(i int) bool { return p.LogAt(low+i) >= log })
	return place, p.LogAt(place) == log
}
