package segment

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/store"
)

// DirName is the directory, within the data directory, that holds the segments.
const DirName = "segments"

// Config sets up a Pool. Every field is required.
type Config struct {
	// Dir holds a directory for each segment.
	Dir           string
	Space         *disk.Space
	MaxOpenStores int
	Logger        *slog.Logger
	// DescriptorsFree is disk.DescriptorsFree, but in tests.
	DescriptorsFree func(count int) bool
	// Step is called between the steps of a change, so that a test can look at the directory.
	Step func(name string)
}

// Pool makes a data directory's segments, and holds what they share. It is safe for concurrent use.
type Pool struct {
	cfg        Config
	lastID     atomic.Uint64
	openStores openStores
	// opening holds a token for each sealed store that is being opened.
	opening        chan struct{}
	reclaimedBytes atomic.Int64
}

// NewPool touches nothing on disk.
func NewPool(cfg Config) *Pool {
	p := &Pool{cfg: cfg, opening: make(chan struct{}, maxOpening)}
	p.openStores.limit = cfg.MaxOpenStores
	return p
}

// LastID returns the highest number given to a segment.
func (p *Pool) LastID() uint64 { return p.lastID.Load() }

// ReclaimedBytes counts the disk that removing segments has given back.
func (p *Pool) ReclaimedBytes() int64 { return p.reclaimedBytes.Load() }

// CloseIdleStores closes the sealed stores that nobody has read for that long.
func (p *Pool) CloseIdleStores(idle time.Duration) { p.openStores.closeIdle(idle) }

// RemoveUnlisted clears away what a crash left: unused next segments, unfinished rewrites,
// and segments that were on their way out. It must come before any segment is made.
func (p *Pool) RemoveUnlisted(listed []catalogue.Listing) error {
	keep := map[uint64]bool{}
	for _, item := range listed {
		keep[item.ID] = true
		p.lastID.Store(max(p.lastID.Load(), item.ID))
	}
	names, failure := disk.ListDir(p.cfg.Dir)
	for _, name := range names {
		id, err := strconv.ParseUint(name, 10, 64)
		if err != nil || keep[id] {
			continue
		}
		err = os.RemoveAll(filepath.Join(p.cfg.Dir, name))
		failure = errors.Join(failure, err)
	}
	return failure
}

// Listed returns the segment that a listing describes, with one reference. It touches nothing on disk.
func (p *Pool) Listed(listing catalogue.Listing) *Segment {
	dir := filepath.Join(p.cfg.Dir, fmt.Sprintf("%010d", listing.ID))
	s := &Segment{
		pool:    p,
		Dir:     dir,
		Listing: listing,
		index:   index.NewFile(filepath.Join(dir, index.FileName)),
	}
	if !listing.IsSealed() {
		s.Tables = index.NewTables()
		s.growing = map[entry.LogID]*Extent{}
	}
	s.refs.Store(1)
	return s
}

// Create makes a segment to be the next active one. It is garbage until the catalogue lists it. Any failure is temporary.
func (p *Pool) Create() (*Segment, error) {
	s, err := p.createDir()
	if err != nil {
		return nil, err
	}
	err = s.createStore()
	if err == nil {
		err = s.createJournal()
	}
	if err != nil {
		s.Release()
		return nil, err
	}
	s.OnlyBookkeeping = true
	return s, nil
}

func (p *Pool) createDir() (*Segment, error) {
	if err := p.cfg.Space.Reserve(0); err != nil {
		return nil, err
	}
	if err := p.RequireFiles(FilesForWrite); err != nil {
		return nil, err
	}
	id := p.lastID.Add(1)
	s := p.Listed(catalogue.Listing{ID: id, Phase: catalogue.Active, Exact: true})
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		return nil, fault.Unavailable(err)
	}
	// The catalogue must never list a directory that a power cut could take.
	if err := disk.SyncDir(p.cfg.Dir); err != nil {
		s.Release()
		return nil, fault.Unavailable(err)
	}
	return s, nil
}

func (s *Segment) createStore() error {
	st, err := store.Create(s.Dir)
	if err != nil {
		// A store that holds nothing has no damage, whatever Badger says.
		return fmt.Errorf("create segment %d: %w", s.ID, fault.Unavailable(err))
	}
	s.store = st
	return nil
}
