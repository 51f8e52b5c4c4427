package engine

import (
	"math"

	"github.com/brocklog/brock/internal/record"
)

// Scan shows visit the records that Read would return of [from, end), in runs and with no copy, until visit returns false.
// A run is valid only during its visit. If key is not nil, Scan may leave out records that have another key.
// It returns the offset that follows all that it has shown or left out.
func (l *Log) Scan(from, end record.Offset, key []byte, visit func(record.Run) bool) (record.Offset, error) {
	c := collector{Chunk: Chunk{Next: from}, end: end, maxRecords: math.MaxInt, maxBytes: math.MaxInt64, key: key, visit: visit}
	chunk, err := l.collect(&c, nil)
	return chunk.Next, err
}

// deliver shows a portion's records to the scan's visitor, or else keeps a copy. It reports whether more are wanted.
func (c *collector) deliver(p portion) bool {
	c.Count += p.run.Count
	c.SizeBytes += p.sizeBytes
	if c.visit != nil {
		return c.visit(p.run)
	}
	p.run.Data = c.keep(p.run.Data)
	c.Runs = append(c.Runs, p.run)
	return true
}
