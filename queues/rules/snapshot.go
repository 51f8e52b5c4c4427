package rules

import (
	"maps"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

const snapshotVersion = 1

// Snapshot returns the state as bytes, which are the same for equal states.
func (s *State) Snapshot() []byte {
	w := new(wire.Writer)
	w.Uint(snapshotVersion)
	w.Len(len(s.Queues))
	for _, name := range slices.Sorted(maps.Keys(s.Queues)) {
		s.Queues[name].write(w)
	}
	return w.B
}

// Restore reads what Snapshot wrote. No bytes are the empty state.
func Restore(snapshot []byte) (*State, error) {
	s := NewState()
	if len(snapshot) == 0 {
		return s, nil
	}
	r := &wire.Reader{B: snapshot}
	if r.Uint() > snapshotVersion {
		return nil, problem.ErrNewerFormat
	}
	for range r.Len() {
		q := readQueue(r)
		s.Queues[q.Settings.Name] = q
		for _, letter := range q.Dying {
			s.beginBurial(letter)
		}
	}
	return s, r.Close()
}

func (q *Queue) write(w *wire.Writer) {
	writeSettings(w, q.Settings)
	w.Uint(q.Sequence)
	w.Int(q.Totals.Acknowledged)
	w.Int(q.Totals.Failed)
	w.Int(q.Totals.Buried)
	w.Int(q.Totals.Expired)
	w.Len(len(q.Lanes))
	for _, l := range q.Lanes {
		l.write(w)
	}
	w.Len(len(q.Dying))
	for _, ref := range slices.Sorted(maps.Keys(q.Dying)) {
		letter := q.Dying[ref]
		w.Uint(uint64(ref))
		w.String(letter.Reason)
		w.Uint(uint64(letter.Attempts))
		w.Uint(uint64(letter.Delivery))
		w.Uint(letter.Index)
		letter.To.write(w)
	}
	w.Len(len(q.endings.order))
	for _, e := range q.endings.order {
		w.Uint(uint64(e.ref))
		w.Uint(uint64(e.delivery))
		w.Bool(e.buried)
	}
}

func readQueue(r *wire.Reader) *Queue {
	q := &Queue{Settings: new(readSettings(r)), Sequence: r.Uint(), Dying: map[Ref]Letter{}}
	q.Totals = Totals{Acknowledged: r.Int(), Failed: r.Int(), Buried: r.Int(), Expired: r.Int()}
	for range r.Len() {
		q.Lanes = append(q.Lanes, readLane(r))
	}
	for range r.Len() {
		ref := Ref(r.Uint())
		q.Dying[ref] = Letter{Reason: r.Text(), Attempts: uint16(r.Uint()), Delivery: Delivery(r.Uint()), Index: r.Uint(), To: readPartition(r)}
	}
	for range r.Len() {
		q.endings.add(ending{ref: Ref(r.Uint()), delivery: Delivery(r.Uint()), buried: r.Bool()})
	}
	return q
}

func (p PartitionID) write(w *wire.Writer) {
	w.String(string(p.Topic))
	w.Uint(uint64(p.Index))
}

func readPartition(r *wire.Reader) PartitionID {
	return PartitionID{Topic: meta.TopicID(r.Text()), Index: int(r.Uint())}
}

func (l *Lane) write(w *wire.Writer) {
	l.Partition.write(w)
	w.Bool(l.Letters)
	w.Int(int64(l.Next))
	w.Len(len(l.written))
	for _, s := range l.written {
		w.Int(int64(s.From))
		w.Int(int64(s.To))
	}
	w.Len(len(l.pages))
	for _, start := range slices.Sorted(maps.Keys(l.pages)) {
		w.Int(int64(start))
		l.pages[start].write(w)
	}
}

func readLane(r *wire.Reader) *Lane {
	l := newLane(readPartition(r), r.Bool(), record.Offset(r.Int()))
	for range r.Len() {
		l.written = append(l.written, Span{record.Offset(r.Int()), record.Offset(r.Int())})
	}
	for range r.Len() {
		start := record.Offset(r.Int())
		p := readPage(r)
		l.pages[start] = p
		for range p.open.slots() {
			l.open++
		}
	}
	return l
}

func (p *page) write(w *wire.Writer) {
	for _, word := range p.open {
		w.Uint(word)
	}
	w.Len(len(p.tries))
	for _, t := range p.tries {
		w.Uint(uint64(t.slot))
		w.Uint(uint64(t.Phase))
		w.Uint(uint64(t.Attempts))
		w.Uint(uint64(t.Delivery))
		w.Uint(uint64(t.Size))
		w.Uint(uint64(t.Key))
		w.Int(t.Ms)
	}
}

func readPage(r *wire.Reader) *page {
	p := new(page)
	for i := range p.open {
		p.open[i] = r.Uint()
	}
	p.tries = make([]Try, min(r.Len(), pageSize))
	for i := range p.tries {
		p.tries[i] = Try{
			slot:     uint8(r.Uint()),
			Phase:    Phase(r.Uint()),
			Attempts: uint16(r.Uint()),
			Delivery: Delivery(r.Uint()),
			Size:     Size(r.Uint()),
			Key:      Key(r.Uint()),
			Ms:       r.Int(),
		}
	}
	return p
}
