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
	"time"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/internal/record"
)

// Sizes of a segment.
const (
	DefaultSegmentBytes = 128 << 20
	MinSegmentBytes     = 1 << 20
)

// Options configure an Engine. Only Dir is required.
type Options struct {
	Dir          string
	SegmentBytes int64
	// MinFreeBytes is the free-space floor. By default it leaves room for a rewrite, a roll and the largest commit.
	MinFreeBytes int64
	// MaxOpenStores bounds the sealed stores that stay open for reading. See FilesPerStore.
	MaxOpenStores int
	// ScrubInterval is how often a pass of the background scrub begins. With 0 there is none.
	ScrubInterval time.Duration
	Logger        *slog.Logger

	// onStep lets a test look at the directory between the steps of a change.
	onStep func(name string)
	// freeBytes lets a test stand in for the file system's count of free space.
	freeBytes func() int64
	// filesFree lets a test stand in for the count of free descriptors.
	filesFree func(count int) bool
}

// Engine is an open data directory.
//
// The locks are taken in the order writeMu, catalogueMu, mu.
type Engine struct {
	dir          string
	segmentBytes int64
	logger       *slog.Logger
	onStep       func(string)
	lock         *os.File
	space        space
	nextSegment  atomic.Uint64
	reclaimed    atomic.Int64
	failure      atomic.Pointer[error]
	openStores   openStores
	// opening holds a token for each sealed store that is being opened.
	opening   chan struct{}
	filesFree func(count int) bool
	// closing is closed by Close.
	closing chan struct{}
	// sealObstacle is the temporary failure that the background seal is waiting out, if any.
	sealObstacle atomic.Pointer[error]
	rolled       chan struct{}
	// progress holds a Progress.
	progress       atomic.Uint64
	progressAtOpen Progress
	// scrubber and stopScrub are nil if the scrub is off.
	scrubber  *scrubber
	stopScrub func()
	// findings is the damage that Open met.
	findings []string

	// writeMu makes one writer of Commit, Apply and the roll.
	writeMu     sync.Mutex
	active      *segment
	activeBytes int64
	// tailBytes is the part of activeBytes that is not yet applied, which a roll would copy.
	tailBytes int64
	// rollFailure is why the last roll did not begin, and rollRetryAt when to try again.
	rollFailure error
	rollRetryAt time.Time
	// activeOffsets is the commit mark's count.
	activeOffsets record.Offset
	txn           txn
	mark          *os.File
	// spare delivers the next active segment, after the previous one is sealed.
	spare chan *segment

	catalogueMu sync.Mutex
	// catalogueBytes is the size of the catalogue when it was last read or written.
	catalogueBytes int64

	// mu guards what follows, each Log's state, and each segment's listing and contents.
	mu       sync.RWMutex
	logs     map[LogID]*Log
	segments []*segment
	base     map[LogID][]byte
	nextLog  LogID
	identity []byte
	loss     string
	// generation changes whenever segments does.
	generation uint64
}

// Open locks a data directory, creating it if need be, and recovers it.
func Open(opts Options) (*Engine, error) {
	e := &Engine{segmentBytes: cmp.Or(opts.SegmentBytes, DefaultSegmentBytes), logger: cmp.Or(opts.Logger, slog.Default()),
		onStep: opts.onStep, logs: map[LogID]*Log{}, rolled: make(chan struct{}, 1), spare: make(chan *segment, 1)}
	if e.segmentBytes < MinSegmentBytes {
		return nil, fmt.Errorf("a segment must be at least %d bytes, not %d", MinSegmentBytes, e.segmentBytes)
	}
	e.space.minFree = cmp.Or(opts.MinFreeBytes, 2*e.segmentBytes+64<<20)
	e.openStores.limit = cmp.Or(opts.MaxOpenStores, DefaultMaxOpenStores)
	e.opening = make(chan struct{}, maxOpening)
	e.closing = make(chan struct{})
	e.filesFree = opts.filesFree
	if e.filesFree == nil {
		e.filesFree = descriptorsFree
	}
	e.space.freeBytes = opts.freeBytes
	err := e.lockDir(opts.Dir)
	if err == nil {
		err = e.recover()
	}
	if errors.Is(err, ErrDiskFull) {
		err = fmt.Errorf("%w and its ballast is spent; free %d MiB and start again", err, minBallastBytes>>20)
	}
	if err != nil {
		_ = e.closeFiles() // the reason to report is err
		return nil, fmt.Errorf("cannot use the data directory %s: %w", opts.Dir, err)
	}
	if opts.ScrubInterval > 0 {
		e.startScrub(opts.ScrubInterval)
	}
	return e, nil
}

func (e *Engine) lockDir(dir string) (err error) {
	for _, sub := range []string{segmentsName, checkpointsName} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return err
		}
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if e.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	e.space.dir = e.dir
	if e.lock, err = os.Open(e.dir); err != nil {
		return err
	}
	if err := unix.Flock(int(e.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return errors.New("another Brock is using it; stop that one, or choose another --data-dir")
	} else if err != nil {
		return err
	}
	// The parent may be closed to us, and then it was not we who made the directory.
	if err := syncDir(filepath.Dir(e.dir)); err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.EINVAL) {
		return err
	}
	return nil
}

// Close seals what has been applied and releases the directory. Every other call must have returned.
func (e *Engine) Close() error {
	if e.stopScrub != nil {
		e.stopScrub()
	}
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	if e.lock == nil {
		return nil
	}
	close(e.closing)
	spare := <-e.spare
	err := e.sealForClose(spare)
	if Temporary(err) {
		err = nil // the entries are on disk, and the next start applies them again
	}
	if err == nil && e.Err() == nil {
		err = e.writeMark(true)
	}
	e.spare <- nil
	e.failure.CompareAndSwap(nil, new(ErrDropped))
	e.mu.Lock()
	for _, l := range e.logs {
		l.dropped, l.extents = true, nil
	}
	e.mu.Unlock()
	return errors.Join(err, e.mark.Sync(), e.closeFiles())
}

// sealForClose leaves the next start little to read back, and a stopped
// directory with its states in the catalogue's two copies.
func (e *Engine) sealForClose(spare *segment) error {
	old := e.active
	if e.Err() != nil || old.entries == 0 && old.store.seq == old.Seq {
		if spare != nil {
			spare.release()
		}
		return nil
	}
	cut, err := e.begin(spare)
	if err != nil {
		return err
	}
	return e.seal(old, cut)
}

func (e *Engine) closeFiles() (err error) {
	for _, s := range e.segments {
		// Closing a store writes its memtable out. With no room or descriptor for that it is left as a crash would leave it.
		if s.Phase != phaseSealed && s.store != nil && (e.space.reserve(0) != nil || e.requireFiles(filesForWrite) != nil) {
			s.store = nil
		}
		err = errors.Join(err, s.close())
	}
	for _, f := range []*os.File{e.mark, e.lock} {
		if f != nil {
			err = errors.Join(err, f.Close())
		}
	}
	e.lock = nil
	return err
}

// Err returns the failure that ended all writing, if there has been one.
func (e *Engine) Err() error {
	if err := e.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// fail ends all writing. After a failed sync the kernel may have dropped the
// pages and cleared the error, so only a restart can learn what is on disk.
func (e *Engine) fail(err error) error {
	if Temporary(err) {
		err = errors.New(err.Error()) // nobody may take it for an invitation to try again
	}
	e.failure.CompareAndSwap(nil, &err)
	return e.Err()
}

func (e *Engine) step(name string) {
	if e.onStep != nil {
		e.onStep(name)
	}
}

// Logs returns the logs in the order of their creation.
func (e *Engine) Logs() []*Log {
	e.mu.RLock()
	defer e.mu.RUnlock()
	logs := slices.SortedFunc(maps.Values(e.logs), func(a, b *Log) int { return cmp.Compare(a.id, b.id) })
	return slices.DeleteFunc(logs, func(l *Log) bool { return l.importing })
}

// Rolled signals that a segment filled up and is sealed, so there may be something to Clean.
func (e *Engine) Rolled() <-chan struct{} { return e.rolled }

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
	return Usage{allocatedBytes(e.dir), e.space.measure(), e.reclaimed.Load(), segments}
}

// allocatedBytes counts blocks, because Badger's logs are sparse files.
func allocatedBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil // removed while we walked
		}
		if info, err := d.Info(); err == nil {
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return total
}
