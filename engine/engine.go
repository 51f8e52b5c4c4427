package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// Engine is an open data directory: the logs, and the chain of segments that holds them.
//
//  1. segments is in the order of every log's entries. The last is active, and the one before it may be sealing.
//  2. A log's extents are those of segments that have entries of it, in that order.
//  3. The catalogue on disk lists a segment before anything is acknowledged from it, and no longer lists one whose files go.
//  4. Once failure is set, nothing more is written.
//
// The locks are taken in the order writer.mu, writer.rollMu, catalogueMu, mu.
type Engine struct {
	// Open sets these, and they do not change.
	dir             string
	segmentBytes    int64
	extentsEachPass int
	logger          *slog.Logger
	bookkeeping     func(name uint64, data []byte) bool
	step            func(name string)
	dirLock         *os.File
	space           *disk.Space
	pool            *segment.Pool
	writer          *writer
	sealer          *sealer
	// scrubber is nil if the scrub is off.
	scrubber *scrubber
	// openFindings is the damage that Open met.
	openFindings   []string
	progressAtOpen Progress

	failure atomic.Pointer[error]
	// measurements has the last of each sealed segment. The compactor owns it.
	measurements map[*segment.Segment]measurement

	// countedBelow has the stable offset of each log in which that limited the last count of superseded records. The compactor owns it.
	countedBelow map[LogID]record.Offset

	// catalogueMu is held from a change in memory until the catalogue says the same.
	catalogueMu   sync.Mutex
	catalogueFile *catalogue.File

	// mu guards what follows, each Log's state, and each segment's listing and contents.
	mu       sync.RWMutex
	logs     map[LogID]*Log
	segments []*segment.Segment
	// statesAtRoll is each log's state record as it was when the active segment began. It is replaced, never changed.
	statesAtRoll map[LogID][]byte
	nextLog      LogID
	identity     []byte
	loss         string
	// generation changes whenever the catalogue does.
	generation uint64
}

// Exists reports whether dir looks like a data directory, so that a tool does not make one by mistake.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, segment.DirName))
	return err == nil
}

// Open locks a data directory, creating it if need be, and recovers it.
func Open(opts Options) (*Engine, error) {
	opts = opts.withDefaults()
	if opts.SegmentBytes < MinSegmentBytes {
		return nil, fmt.Errorf("a segment must be at least %d bytes, not %d", MinSegmentBytes, opts.SegmentBytes)
	}
	e, err := open(opts)
	if errors.Is(err, ErrDiskFull) {
		neededBytes := disk.MinBallastBytes + segment.JournalBytes(opts.Dir)
		err = fmt.Errorf("%w and its ballast is spent; free %d MiB and start again", err, neededBytes>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data directory %s: %w", opts.Dir, err)
	}
	if opts.ScrubInterval > 0 {
		e.scrubber = startScrubber(e, opts.ScrubInterval)
	}
	return e, nil
}

func open(opts Options) (*Engine, error) {
	dir, err := makeDir(opts.Dir)
	if err != nil {
		return nil, err
	}
	dirLock, err := disk.Lock(dir)
	if err != nil {
		return nil, err
	}
	e := newEngine(dir, dirLock, opts)
	if err := recoverDir(e, opts.KeepFormat); err != nil {
		_ = e.closeFiles() // the reason to report is err
		return nil, err
	}
	return e, nil
}

func newEngine(dir string, dirLock *os.File, opts Options) *Engine {
	space := disk.NewSpace(dir, opts.MinFreeBytes, opts.freeBytes)
	e := &Engine{
		dir:             dir,
		segmentBytes:    opts.SegmentBytes,
		extentsEachPass: cmp.Or(opts.extentsEachPass, defaultExtentsEachPass),
		logger:          opts.Logger,
		bookkeeping:     opts.Bookkeeping,
		step:            opts.onStep,
		dirLock:         dirLock,
		space:           space,
		catalogueFile:   catalogue.NewFile(dir, space),
		logs:            map[LogID]*Log{},
	}
	e.pool = segment.NewPool(segment.Config{
		Dir:             filepath.Join(dir, segment.DirName),
		Space:           space,
		MaxOpenStores:   opts.MaxOpenStores,
		Logger:          opts.Logger,
		DescriptorsFree: opts.filesFree,
		Step:            opts.onStep,
	})
	e.writer = &writer{engine: e}
	e.sealer = newSealer(e)
	return e
}

// makeDir durably creates a data directory if there is none, and returns its real path.
func makeDir(dir string) (string, error) {
	for _, sub := range []string{segment.DirName, checkpointsName} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return "", err
		}
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	err = disk.SyncDir(filepath.Dir(dir))
	// The parent may be closed to us, and then it was not we who made the directory.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) {
		return dir, nil
	}
	return dir, err
}

// Close seals what has been applied and releases the directory. Every other call must have returned.
func (e *Engine) Close() error {
	if e.scrubber != nil {
		e.scrubber.stop()
	}
	w := e.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	err := w.close()
	e.failure.CompareAndSwap(nil, new(ErrDropped))

	e.mu.Lock()
	for _, l := range e.logs {
		l.setDropped()
	}
	e.mu.Unlock()
	return errors.Join(err, e.closeFiles())
}

func (e *Engine) closeFiles() (err error) {
	for _, s := range e.segments {
		err = errors.Join(err, s.CloseForExit())
	}
	if markFile := e.writer.markFile; markFile != nil {
		err = errors.Join(err, markFile.Close())
	}
	return errors.Join(err, e.dirLock.Close())
}

// Err returns the failure that ended all writing, if there has been one.
func (e *Engine) Err() error {
	if err := e.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// fail ends all writing, and returns the first reason for that. After a failed sync the kernel
// may have dropped the pages and cleared the error, so only a restart can learn what is on disk.
func (e *Engine) fail(err error) error {
	if Temporary(err) {
		err = errors.New(err.Error()) // nobody may take it for an invitation to try again
	}
	e.failure.CompareAndSwap(nil, &err)
	return e.Err()
}

// Logs returns the logs in the order of their creation.
func (e *Engine) Logs() []*Log {
	e.mu.RLock()
	defer e.mu.RUnlock()
	logs := slices.SortedFunc(maps.Values(e.logs), func(a, b *Log) int { return cmp.Compare(a.id, b.id) })
	return slices.DeleteFunc(logs, func(l *Log) bool { return l.importing })
}

// Rolled signals that a segment filled up and is sealed, so there may be something to Clean.
func (e *Engine) Rolled() <-chan struct{} { return e.sealer.rolled }

// HasRoom reports whether new records of that size leave the free-space floor intact.
func (e *Engine) HasRoom(bytes int64) bool { return e.space.HasRoom(bytes) }

// HasReserve reports whether half of the free-space floor is left. Work that
// was already accepted elsewhere, such as a leader's entries, goes on until then.
func (e *Engine) HasReserve() bool { return e.space.HasRoom(-e.space.FloorBytes() / 2) }

// Usage describes the directory's use of the disk.
type Usage struct {
	DiskBytes, FreeBytes, ReclaimedBytes int64
	Segments                             int
}

// Usage measures the directory.
func (e *Engine) Usage() Usage {
	e.mu.RLock()
	segments := len(e.segments)
	e.mu.RUnlock()
	return Usage{
		DiskBytes:      disk.AllocatedBytes(e.dir),
		FreeBytes:      e.space.Free(),
		ReclaimedBytes: e.pool.ReclaimedBytes(),
		Segments:       segments,
	}
}
