package segment

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// mappingsPerStore is what one open sealed store may cost. A store with more files counts as several.
const mappingsPerStore = 4

// openStores is the sealed segments whose stores are open for reading. It is safe for concurrent use.
type openStores struct {
	// limit is Config.MaxOpenStores.
	limit int

	mu sync.Mutex
	// weights says for how many stores each one counts, and total is their sum.
	weights map[*Segment]int
	total   int
}

func (o *openStores) add(s *Segment, files int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.weights == nil {
		o.weights = map[*Segment]int{}
	}
	weight := max(1, (files+mappingsPerStore-1)/mappingsPerStore)
	o.weights[s] = weight
	o.total += weight
}

func (o *openStores) remove(s *Segment) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total -= o.weights[s]
	delete(o.weights, s)
}

func (o *openStores) over(limit int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total > limit
}

// storeUse is when a segment's store was last read.
type storeUse struct {
	segment *Segment
	atNs    int64
}

func (o *openStores) coldestFirst() []storeUse {
	o.mu.Lock()
	defer o.mu.Unlock()
	uses := make([]storeUse, 0, len(o.weights))
	for s := range o.weights {
		uses = append(uses, storeUse{segment: s, atNs: s.lastReadNs.Load()})
	}
	slices.SortFunc(uses, func(a, b storeUse) int { return cmp.Compare(a.atNs, b.atNs) })
	return uses
}

// trim closes the least recently read stores until the limit holds. It spares the one just opened.
func (o *openStores) trim(opened *Segment) {
	if !o.over(o.limit) {
		return
	}
	// Closing a few more than need be spares the next opens the sorting.
	target := o.limit - o.limit/32
	for _, use := range o.coldestFirst() {
		if !o.over(target) {
			return
		}
		if use.segment != opened {
			use.segment.closeIfUnused()
		}
	}
}

// closeIdle closes the stores that nobody has read for that long.
func (o *openStores) closeIdle(idle time.Duration) {
	for _, use := range o.coldestFirst() {
		if time.Since(time.Unix(0, use.atNs)) < idle {
			return
		}
		use.segment.closeIfUnused()
	}
}
