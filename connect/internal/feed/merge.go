package feed

import (
	"container/heap"

	brock "github.com/brocklog/brock/clients/go"
)

// merge takes records out of the buffers, in order across partitions.
//
// A record is taken only while nothing unseen can come before it. That needs every other partition to have a
// buffered record or to be read to its end, and that end to have been looked up after the record was known to exist.
func (f *Feed) merge() []brock.Record {
	var records []brock.Record
	if f.options.Order == nil {
		for _, p := range f.partitions {
			records = append(records, p.buffer...)
			p.buffer = nil
		}
		return records
	}

	var heads byOrder
	for _, p := range f.partitions {
		if p.needsFetch() {
			return nil
		}
		if len(p.buffer) > 0 {
			heads = append(heads, p)
		}
	}
	heap.Init(&heads)
	for len(heads) > 0 {
		p := heads[0]
		if p.buffer[0].Offset >= p.settled {
			break
		}
		records = append(records, p.buffer[0])
		p.buffer = p.buffer[1:]
		f.noteOrder(p)
		switch {
		case p.needsFetch():
			return records
		case len(p.buffer) == 0:
			heap.Pop(&heads)
		default:
			heap.Fix(&heads, 0)
		}
	}
	return records
}

func (p *partition) needsFetch() bool { return len(p.buffer) == 0 && p.next < p.end }

func (f *Feed) noteOrder(p *partition) {
	if f.options.Order != nil && len(f.partitions) > 1 && len(p.buffer) > 0 {
		p.order = f.options.Order(&p.buffer[0])
	}
}

// byOrder is a heap of partitions. Records that have no order come by partition, so those of a key that moved to an
// added partition stay behind its older ones where they can.
type byOrder []*partition

func (h byOrder) Len() int      { return len(h) }
func (h byOrder) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h byOrder) Less(i, j int) bool {
	if h[i].order != h[j].order {
		return h[i].order < h[j].order
	}
	return h[i].index < h[j].index
}

func (h *byOrder) Push(p any) { *h = append(*h, p.(*partition)) }

func (h *byOrder) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
