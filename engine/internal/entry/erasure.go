package entry

import (
	"bytes"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// OpErase is the entry that holds an Erasure.
const OpErase Op = 6

// Erasure takes a key's earlier records out of a partition. It holds only the key's hash, since it outlives them.
type Erasure struct {
	// Number rises with each of the partition's erasures.
	Number uint64
	Key    Hash
	// Only, if it has a name, spares the records of the key that it does not match.
	Only HeaderMatch
	// The records below Before are erased. End is the partition's end, which is higher if a tombstone came with the erasure.
	Before, End record.Offset
	AtMs        int64
}

// HeaderMatch matches the records that have a header of that name, whose value begins with Prefix.
type HeaderMatch struct{ Name, Prefix string }

// Matches reports whether r has such a header. With no name, every record matches.
func (m HeaderMatch) Matches(r *record.Record) bool {
	for _, h := range r.Headers {
		if string(h.Name) == m.Name && bytes.HasPrefix(h.Value, []byte(m.Prefix)) {
			return true
		}
	}
	return m.Name == ""
}

// Encode returns the erasure as an entry's data.
func (e *Erasure) Encode() []byte {
	w := wire.Writer{B: []byte{byte(OpErase)}}
	w.Uint(e.Number)
	w.Raw(e.Key[:])
	w.String(e.Only.Name)
	w.String(e.Only.Prefix)
	w.Uint(uint64(e.Before))
	w.Uint(uint64(e.End))
	w.Int(e.AtMs)
	return w.B
}

func readErasure(r *wire.Reader) (*Erasure, error) {
	e := new(Erasure)
	e.Number = r.Uint()
	copy(e.Key[:], r.Raw(len(e.Key)))
	e.Only.Name = r.Text()
	e.Only.Prefix = r.Text()
	e.Before = record.Offset(r.Uint())
	e.End = record.Offset(r.Uint())
	e.AtMs = r.Int()
	if e.Before < 0 || e.End < e.Before {
		return nil, wire.ErrMalformed
	}
	return e, r.Close()
}
