package entry

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/record"
)

// holdsBlocks reports whether a batch whose records go on with more needs flagCompressed.
func (b *Batch) holdsBlocks(more [][]byte) bool {
	return b.Compressed || record.BeginsWithBlock(b.Data) || slices.ContainsFunc(more, record.BeginsWithBlock)
}

// Compress is record.Run.Compress. It overwrites Data, which must not be a store's.
func (b *Batch) Compress() {
	b.Run.Compress()
	b.Compressed = b.holdsBlocks(nil)
}

// StoredBytesOf returns about how much of Data one of the batch's records answers for.
func (b *Batch) StoredBytesOf(r *record.Record) int {
	if !b.Compressed {
		return r.EncodedSize()
	}
	// Each record counts one byte more than it has, so that empty ones have a part too.
	return int(int64(len(b.Data)) * int64(r.Size()+1) / max(b.SizeBytes+int64(b.Count), 1))
}

// EachPart visits the offsets [from, end) of a batch as batches that are not compressed, and expands only the blocks that
// hold them. A part may reach beyond those offsets. Its Data is valid only during its visit, and may lie in *room.
func (b *Batch) EachPart(from, end record.Offset, room *[]byte, visit func(*Batch) error) error {
	if !b.Compressed {
		return visit(b)
	}
	part := *b
	part.Compressed = false
	for unread := b.Run; len(unread.Data) > 0 && unread.Base < end; {
		piece, rest, err := unread.Cut()
		if err != nil {
			return b.undecodable()
		}
		unread = rest
		part.End = piece.End
		if len(unread.Data) == 0 {
			part.End = b.End
		}
		if part.End <= from {
			continue
		}
		part.SizeBytes = piece.SizeBytes
		*room = slices.Grow((*room)[:0], piece.RoomBytes())
		part.Run, err = piece.Expand(*room)
		if err != nil {
			return b.undecodable()
		}
		if err := visit(&part); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) undecodable() error { return fault.Corrupt("batch at offset %d", b.Base) }

// Consistent reports whether the batch keeps its invariants, and would fit an entry if it were expanded. It decodes every record.
func (b *Batch) Consistent() bool {
	var count, plainBytes int
	var sizeBytes int64
	var room []byte
	for unread := b.Run; len(unread.Data) > 0; {
		piece, rest, err := unread.Cut()
		plainBytes += piece.PlainBytes
		if err != nil || piece.End > b.End || plainBytes > MaxDataBytes || (piece.Compressed && !b.Compressed) {
			return false
		}
		room = slices.Grow(room, piece.RoomBytes())
		if piece.Check(room) != nil {
			return false
		}
		count += piece.Count
		sizeBytes += piece.SizeBytes
		unread = rest
	}
	return count == b.Count && sizeBytes == b.SizeBytes
}
