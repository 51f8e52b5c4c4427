package engine

import (
	"bytes"
	"errors"
	"sync"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/record"
)

// Chunk is records read from a log. Next steps over any gap that follows them.
type Chunk struct {
	Runs      []record.Run
	Count     int
	SizeBytes int64
	Next      record.Offset
	// Spans is set only by ReadBatches. The first may begin before the read, and the last end after it.
	Spans []ReadSpan
}

// Keeper copies records out of a store, to wherever its caller wants them.
type Keeper interface{ Keep(data []byte) []byte }

// Read returns committed records of [from, end), within the two limits but at least one, unless a great many aborted ones come first.
// A read that meets damage fails, whatever it had collected; one that ends before the damage works.
func (l *Log) Read(from, end record.Offset, maxRecords int, maxBytes int64) (Chunk, error) {
	return l.ReadInto(nil, from, end, maxRecords, maxBytes)
}

// ReadInto is Read with the copies made by keeper, unless that is nil.
func (l *Log) ReadInto(keeper Keeper, from, end record.Offset, maxRecords int, maxBytes int64) (Chunk, error) {
	c := collector{Chunk: Chunk{Next: from}, end: end, maxRecords: maxRecords, maxBytes: maxBytes, keep: bytes.Clone}
	return l.collect(&c, keeper)
}

// ReadBatches is ReadInto for a reader that is given batches back. It stops before a
// batch that does not fit, unless that is the first. If the first came compressed, it takes all of it.
// It gives the records of open and aborted transactions too, with their spans.
func (l *Log) ReadBatches(keeper Keeper, from, end record.Offset, maxRecords int, maxBytes int64) (Chunk, error) {
	c := collector{Chunk: Chunk{Next: from}, end: end, maxRecords: maxRecords, maxBytes: maxBytes, keep: bytes.Clone, wholeBatches: true}
	return l.collect(&c, keeper)
}

func (l *Log) collect(c *collector, keeper Keeper) (Chunk, error) {
	if keeper != nil {
		c.keep = keeper.Keep
	}
	c.room = rooms.Get().(*[]byte)
	defer rooms.Put(c.room)
	from := c.Next
	reached, err := l.withOutcomes(&c.outcomes, func() (record.Offset, error) {
		if c.key != nil {
			return l.walkKey(c.key, c.Next, c.end, c.takeAny)
		}
		return l.walk(c.Next, c.end, anyTime, c.takeAny)
	})
	// Records that were read before the log moved on are still good.
	overtaken := errors.Is(err, ErrExpired) || errors.Is(err, ErrDropped)
	switch {
	case err == nil:
		c.Next = max(c.Next, reached)
	case errors.Is(err, errEnough):
	case overtaken && c.Count > 0:
	default:
		return Chunk{Next: from}, err
	}
	return c.Chunk, nil
}

// rooms holds the buffers in which reads expand blocks.
var rooms = sync.Pool{New: func() any { return new([]byte) }}

// collector fills a Chunk with the records [Next, end), within its limits.
type collector struct {
	Chunk
	end          record.Offset
	maxRecords   int
	maxBytes     int64
	keep         func([]byte) []byte
	wholeBatches bool
	// key and visit are a Scan's.
	key      []byte
	visit    func(record.Run) bool
	room     *[]byte
	outcomes outcomes
	// skippedBytes counts the batches that ended in aborted records.
	skippedBytes int64
}

// portion is the part of a batch that a read takes. next is the first offset that it leaves.
type portion struct {
	run       record.Run
	sizeBytes int64
	next      record.Offset
}

// take copies what fits of b. It returns errEnough once a limit is met.
func (c *collector) take(b *Batch) error {
	if c.wholeBatches && c.Count > 0 && !c.fits(b) {
		return errEnough
	}
	if err := b.EachPart(c.Next, c.end, c.room, c.takePart); err != nil {
		return err
	}
	if c.atLimit() {
		return errEnough
	}
	return nil
}

func (c *collector) fits(b *Batch) bool {
	return c.Count+b.Count <= c.maxRecords && c.SizeBytes+b.SizeBytes <= c.maxBytes
}

func (c *collector) atLimit() bool {
	return c.Count > 0 && (c.Count >= c.maxRecords || c.SizeBytes >= c.maxBytes)
}

// takePart is take for a part of a batch, which is not compressed.
func (c *collector) takePart(b *Batch) error {
	p, err := c.portionOf(b)
	if err != nil {
		return err
	}
	c.Next = max(c.Next, p.next)
	if p.run.Count > 0 {
		wantsMore := c.deliver(p)
		if !wantsMore {
			return errEnough
		}
	}

	stoppedShort := p.next < min(b.End, c.end)
	// The next part may go on with a batch that a reader of whole batches has begun.
	if stoppedShort || (c.atLimit() && !c.wholeBatches) {
		return errEnough
	}
	return nil
}

func (c *collector) portionOf(b *Batch) (portion, error) {
	inRange := b.Base >= c.Next && b.End <= c.end
	if inRange && c.fits(b) {
		// This is the usual case, and decodes no record.
		return portion{run: b.Run, sizeBytes: b.SizeBytes, next: b.End}, nil
	}

	p := portion{run: b.Run, next: min(b.End, c.end)}
	p.run.Count = 0
	// bytesAfter counts the batch's data that follows the last record taken or skipped.
	bytesAfter := len(b.Data)
	scan := b.Scanner()
	for scan.Scan() && scan.Record.Offset < c.end {
		r := &scan.Record
		rest := scan.Rest()
		if r.Offset < c.Next {
			p.run.Base = rest.Base
			p.run.Data = rest.Data
			bytesAfter = len(rest.Data)
			continue
		}
		count := c.Count + p.run.Count
		size := int64(r.Size())
		overLimit := count >= c.maxRecords || c.SizeBytes+p.sizeBytes+size > c.maxBytes
		// A read's first record is taken whatever its size, or the reader could never pass it.
		continuesBatch := c.wholeBatches && r.Origin.Codec != record.Uncompressed && !r.Origin.BeginsBatch
		if overLimit && count > 0 && !continuesBatch {
			p.next = r.Offset
			break
		}
		p.run.Count++
		p.sizeBytes += size
		bytesAfter = len(rest.Data)
	}
	if scan.Err() != nil {
		return portion{}, fault.Corrupt("undecodable record")
	}
	p.run.Data = p.run.Data[:len(p.run.Data)-bytesAfter]
	return p, nil
}
