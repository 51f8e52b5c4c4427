package rules

import (
	"encoding/json"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// An entry starts with one of these. The numbers are stored.
const (
	putEntry    = 1
	deleteEntry = 2
	batchEntry  = 3
)

// Encode returns an entry as the log holds it.
func Encode(e Entry) []byte {
	var w wire.Writer
	switch e := e.(type) {
	case *Put:
		w.Uint(putEntry)
		writeSettings(&w, &e.Settings)
		w.String(e.Replaces)
		w.Len(len(e.Starts))
		for _, start := range e.Starts {
			w.Int(int64(start))
		}
	case *Delete:
		w.Uint(deleteEntry)
		w.String(e.Name)
		w.String(e.ID)
	case *Batch:
		w.B = make([]byte, 0, 128+16*len(e.Ops))
		w.Uint(batchEntry)
		w.String(e.Name)
		w.String(e.ID)
		w.Uint(e.Sequence)
		w.Int(e.AtMs)
		writeOps(&w, e.Ops)
	}
	return w.B
}

// Decode reads what Encode wrote. It fails with problem.ErrNewerFormat at a kind that it does not know.
func Decode(entry []byte) (Entry, error) {
	r := &wire.Reader{B: entry}
	switch r.Uint() {
	case 0:
		return nil, wire.ErrMalformed
	case putEntry:
		p := &Put{Settings: readSettings(r), Replaces: r.Text()}
		for range r.Len() {
			p.Starts = append(p.Starts, record.Offset(r.Int()))
		}
		return p, r.Close()
	case deleteEntry:
		d := &Delete{Name: r.Text(), ID: r.Text()}
		return d, r.Close()
	case batchEntry:
		b := &Batch{Name: r.Text(), ID: r.Text(), Sequence: r.Uint(), AtMs: r.Int()}
		var err error
		b.Ops, err = readOps(r)
		return b, err
	}
	return nil, problem.ErrNewerFormat
}

func writeSettings(w *wire.Writer, s *Settings) {
	text, _ := json.Marshal(s) // No field can fail.
	w.Bytes(text)
}

func readSettings(r *wire.Reader) (s Settings) {
	if err := json.Unmarshal(r.Bytes(), &s); err != nil {
		r.Fail()
	}
	return s
}

// writeOps gives each ref as its distance from the one before, and a text only where it changes.
func writeOps(w *wire.Writer, ops []Op) {
	w.Len(len(ops))
	var last Op
	for _, op := range ops {
		w.Uint(uint64(op.Kind))
		w.Int(int64(op.Ref - last.Ref))
		w.Uint(uint64(op.Delivery))
		w.Int(op.N)
		if op.Kind == Lease {
			w.Uint(uint64(op.Key))
			w.Uint(uint64(op.Size))
		}
		w.Bool(op.Text != last.Text)
		if op.Text != last.Text {
			w.String(op.Text)
		}
		last = op
	}
}

func readOps(r *wire.Reader) ([]Op, error) {
	ops := make([]Op, r.Len())
	var last Op
	for i := range ops {
		op := Op{Kind: Kind(r.Uint()), Ref: last.Ref + Ref(r.Int()), Delivery: Delivery(r.Uint()), N: r.Int(), Text: last.Text}
		if r.Err() == nil && !op.Kind.known() {
			return nil, problem.ErrNewerFormat
		}
		if op.Kind == Lease {
			op.Key = Key(r.Uint())
			op.Size = Size(r.Uint())
		}
		if r.Bool() {
			op.Text = r.Text()
		}
		ops[i] = op
		last = op
	}
	return ops, r.Close()
}
