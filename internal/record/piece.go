package record

import (
	"github.com/klauspost/compress/s2"

	"github.com/brocklog/brock/internal/wire"
)

// blockMark begins a block: whole records, compressed together. No record begins with it. Then come the
// block's count of records, of offsets and of bytes as Record.Size counts them, and the records as one S2 block.
const blockMark = 1 << 7

const (
	// BlockBytes is the most that a block of several records expands to.
	BlockBytes = 64 << 10
	// maxLoneBytes is the most that a block of one record expands to. A larger record is not compressed.
	maxLoneBytes = 1<<20 + BlockBytes
)

// BeginsWithBlock reports whether data, a Run's, begins with a block. That of a run which Compress has shrunk always does.
func BeginsWithBlock(data []byte) bool { return len(data) > 0 && data[0] == blockMark }

// Piece is a part of a run that can be read by itself: a block, or records that lie between blocks.
type Piece struct {
	// It covers the offsets [Base, End), and its last record is at End-1.
	Base, End Offset
	Count     int
	SizeBytes int64
	// PlainBytes is what its records take when they are not compressed.
	PlainBytes int
	Compressed bool
	data       []byte
}

// Cut returns the first piece of a run that is not empty, and the rest, whose Count is not set. It expands nothing.
func (r Run) Cut() (Piece, Run, error) {
	if BeginsWithBlock(r.Data) {
		return r.cutBlock()
	}
	return r.cutPlain()
}

func (r Run) cutBlock() (Piece, Run, error) {
	in := wire.Reader{B: r.Data[1:]}
	p := Piece{Base: r.Base, Compressed: true}
	p.Count = int(in.Uint())
	p.End = p.Base + Offset(in.Uint())
	p.SizeBytes = int64(in.Uint())
	p.data = in.Bytes()

	var err error
	p.PlainBytes, err = s2.DecodedLen(p.data)
	if err != nil || in.Err() != nil || !p.plausible() {
		return Piece{}, Run{}, wire.ErrMalformed
	}
	return p, Run{Base: p.End, Data: in.B}, nil
}

// plausible bounds the memory that a block can ask for, whoever wrote it.
func (p *Piece) plausible() bool {
	limit := BlockBytes
	if p.Count == 1 {
		limit = maxLoneBytes
	}
	countFits := 0 < p.Count && p.Count <= p.PlainBytes && p.End >= p.Base && Offset(p.Count) <= p.End-p.Base
	sizeFits := 0 <= p.SizeBytes && p.SizeBytes < int64(p.PlainBytes)
	return countFits && sizeFits && p.PlainBytes <= limit
}

// cutPlain takes the records before the next block, as far as one block could hold them.
func (r Run) cutPlain() (Piece, Run, error) {
	p := Piece{Base: r.Base, End: r.Base}
	scan := r.Scanner()
	for !BeginsWithBlock(scan.in.B) && scan.Scan() {
		// A huge gap could make the offsets wrap around.
		if scan.Record.Offset < p.End || scan.next < p.End {
			return Piece{}, Run{}, wire.ErrMalformed
		}
		scannedBytes := len(r.Data) - len(scan.in.B)
		if scannedBytes > BlockBytes && p.Count > 0 {
			break
		}
		p.End = scan.next
		p.Count++
		p.SizeBytes += int64(scan.Record.Size())
		p.PlainBytes = scannedBytes
	}
	p.data = r.Data[:p.PlainBytes]
	return p, Run{Base: p.End, Data: r.Data[p.PlainBytes:]}, scan.Err()
}

// RoomBytes is the room that Expand needs.
func (p *Piece) RoomBytes() int {
	if p.Compressed {
		return p.PlainBytes
	}
	return 0
}

// Expand returns the piece's records with no block among them. A block's are written to room, if that has the capacity.
func (p *Piece) Expand(room []byte) (Run, error) {
	plain := Run{Base: p.Base, Count: p.Count, Data: p.data}
	if !p.Compressed {
		return plain, nil
	}
	var err error
	plain.Data, err = s2.Decode(room, p.data)
	if err != nil {
		return Run{}, wire.ErrMalformed
	}
	return plain, nil
}

// Check expands a block, and makes sure that it holds just what it claims. room is as for Expand.
func (p *Piece) Check(room []byte) error {
	if !p.Compressed {
		return nil
	}
	plain, err := p.Expand(room)
	if err != nil {
		return err
	}
	found, rest, err := plain.cutPlain()
	if err != nil || len(rest.Data) > 0 || found.Count != p.Count || found.End != p.End || found.SizeBytes != p.SizeBytes {
		return wire.ErrMalformed
	}
	return nil
}
