package engine

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// An engine has at most BaseFiles + FilesPerStore*Options.MaxOpenStores files open, and for a
// moment those of the stores that are being read beyond that.
const (
	// DefaultMaxOpenStores is the default of Options.MaxOpenStores.
	DefaultMaxOpenStores = 256
	// FilesPerStore is what one open store may cost. A store with more files counts as several.
	FilesPerStore = 8
	// BaseFiles covers the stores being written, sealed, rewritten, copied and scrubbed, at the
	// default segment size, and the descriptors that the engine wants free before it opens a store.
	BaseFiles = 160
)

// openStores is the sealed segments whose stores are open for reading. It is safe for concurrent use.
type openStores struct {
	// limit is Options.MaxOpenStores.
	limit int

	mu sync.Mutex
	// weights says for how many stores each one counts, and total is their sum.
	weights map[*segment]int
	total   int
}

func (o *openStores) add(s *segment, files int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.weights == nil {
		o.weights = map[*segment]int{}
	}
	weight := max(1, (files+FilesPerStore-1)/FilesPerStore)
	o.weights[s] = weight
	o.total += weight
}

func (o *openStores) remove(s *segment) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total -= o.weights[s]
	delete(o.weights, s)
}

func (o *openStores) exceeds(keep int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total > keep
}

// storeUse is when a segment's store was last read.
type storeUse struct {
	segment *segment
	atNs    int64
}

func (o *openStores) coldestFirst() []storeUse {
	o.mu.Lock()
	defer o.mu.Unlock()
	uses := make([]storeUse, 0, len(o.weights))
	for s := range o.weights {
		uses = append(uses, storeUse{segment: s, atNs: s.lastUsed.Load()})
	}
	slices.SortFunc(uses, func(a, b storeUse) int { return cmp.Compare(a.atNs, b.atNs) })
	return uses
}

// trim closes the least recently read stores until the limit holds. It spares the one just opened.
func (o *openStores) trim(opened *segment) {
	if !o.exceeds(o.limit) {
		return
	}
	for _, use := range o.coldestFirst() {
		if !o.exceeds(o.limit) {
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
