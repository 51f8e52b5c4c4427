package engine

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/brocklog/brock/engine/internal/disk"
)

// Sizes of a segment.
const (
	DefaultSegmentBytes = 128 << 20
	MinSegmentBytes     = 1 << 20
)

const (
	// MaxFiles is the most files that an engine needs: those of the stores being written, sealed, rewritten and copied, at the
	// default segment size, and the descriptors that it wants free before it opens a store. A sealed store holds none.
	MaxFiles = 160
	// defaultMaxOpenStores keeps the stores to half of the 65,530 mappings that Linux allows a process.
	defaultMaxOpenStores = 8192
)

// Options configure an Engine. Only Dir is required.
type Options struct {
	Dir          string
	SegmentBytes int64
	// MinFreeBytes is the free-space floor. By default it leaves room for a rewrite, a roll and the largest commit.
	MinFreeBytes int64
	// MaxOpenStores bounds the sealed stores that stay open for reading.
	MaxOpenStores int
	// ScrubInterval is how often a pass of the background scrub begins. With 0 there is none.
	ScrubInterval time.Duration
	// Bookkeeping reports whether an entry of the named internal log holds nothing that must leave the disk in time.
	// Dead entries of that sort cause a rewrite only by their size. By default no entry is.
	Bookkeeping func(name uint64, data []byte) bool
	// KeepFormat leaves an older directory at its version, so that its own release can still open it.
	// It is for offline tools, which must then store nothing that the version lacks.
	KeepFormat bool
	Logger     *slog.Logger

	// extentsEachPass lets a test treat a small store as a large one.
	extentsEachPass int
	// onStep lets a test look at the directory between the steps of a change.
	onStep func(name string)
	// freeBytes lets a test stand in for the file system's count of free space.
	freeBytes func() int64
	// filesFree lets a test stand in for the count of free descriptors.
	filesFree func(count int) bool
}

func (o Options) withDefaults() Options {
	o.SegmentBytes = cmp.Or(o.SegmentBytes, DefaultSegmentBytes)
	o.MinFreeBytes = cmp.Or(o.MinFreeBytes, 2*o.SegmentBytes+64<<20)
	o.MaxOpenStores = cmp.Or(o.MaxOpenStores, defaultMaxOpenStores)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Bookkeeping == nil {
		o.Bookkeeping = func(uint64, []byte) bool { return false }
	}
	if o.onStep == nil {
		o.onStep = func(string) {}
	}
	if o.filesFree == nil {
		o.filesFree = disk.DescriptorsFree
	}
	return o
}
