package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
)

const (
	// DefaultScrubInterval is a fitting Options.ScrubInterval for a server.
	DefaultScrubInterval = 24 * time.Hour
	// maxScrubDelay is how long the scrub leaves a starting node alone, and waits between attempts at a segment.
	maxScrubDelay = 10 * time.Second
	// scrubAttempts is how often a pass tries a segment that cannot be read right now.
	scrubAttempts = 3
)

// ScrubStatus describes the background scrub. It is zero if that is off.
type ScrubStatus struct {
	// ReadBytes and Findings count since the engine opened. A finding is a damaged segment, checkpoint or catalogue.
	ReadBytes, Findings int64
	// Age is how long ago the last whole pass began. All that was stored then has been read since.
	Age time.Duration
	// Overdue says that Age is over two intervals.
	Overdue bool
}

// scrubber reads all that is stored, in passes, so that damage is found while another copy is still sound.
// It marks a damaged log as a reader would.
type scrubber struct {
	engine   *Engine
	interval time.Duration
	cancel   context.CancelFunc
	done     chan struct{}

	// The scrub's goroutine owns these.
	progress scrubProgress
	pacer    pacer

	readBytes, findings atomic.Int64
	// coveredMs is progress.CoveredMs, for other goroutines.
	coveredMs atomic.Int64
}

func startScrubber(e *Engine, interval time.Duration) *scrubber {
	ctx, cancel := context.WithCancel(context.Background())
	sc := &scrubber{
		engine:   e,
		interval: interval,
		cancel:   cancel,
		done:     make(chan struct{}),
		progress: loadScrubProgress(e.dir, time.Now()),
	}
	sc.coveredMs.Store(sc.progress.CoveredMs)
	go sc.run(ctx)
	return sc
}

// stop returns once the scrub's goroutine has ended.
func (sc *scrubber) stop() {
	sc.cancel()
	<-sc.done
}

// ScrubStatus says how the background scrub stands.
func (e *Engine) ScrubStatus() ScrubStatus {
	sc := e.scrubber
	if sc == nil {
		return ScrubStatus{}
	}
	age := max(0, time.Since(time.UnixMilli(sc.coveredMs.Load())))
	return ScrubStatus{
		ReadBytes: sc.readBytes.Load(),
		Findings:  sc.findings.Load(),
		Age:       age,
		Overdue:   age/2 > sc.interval,
	}
}

func (sc *scrubber) delay() time.Duration { return min(sc.interval/10, maxScrubDelay) }

func (sc *scrubber) run(ctx context.Context) {
	defer close(sc.done)
	if err := sleep(ctx, sc.delay()); err != nil {
		return
	}
	sc.recheckDamaged(ctx)
	for ctx.Err() == nil {
		if !sc.progress.underWay() {
			due := time.UnixMilli(sc.progress.BeganMs).Add(sc.interval)
			if err := sleep(ctx, max(time.Until(due), sc.delay())); err != nil {
				return
			}
			sc.beginPass()
		}
		sc.continuePass(ctx)
	}
}

// recheckDamaged finds again what was found before a restart, since a log's mark of damage is not stored.
func (sc *scrubber) recheckDamaged(ctx context.Context) {
	sc.pacer.finishBy(time.Now(), 0)
	for _, id := range slices.Clone(sc.progress.Damaged) {
		sc.scrubSegment(ctx, id)
	}
}

// beginPass checks the small files, and settles which segments the pass covers.
func (sc *scrubber) beginPass() {
	e := sc.engine
	p := &sc.progress
	p.BeganMs = time.Now().UnixMilli()
	p.Incomplete = false

	// On a quiet node the active segment could stay unsealed, and so unread, for ever.
	e.mu.RLock()
	holdsEntries := e.writer.active.Entries > 0
	e.mu.RUnlock()
	if holdsEntries {
		sc.noteObstacle("the active segment", e.writer.rollAndSeal())
	}
	sc.noteObstacle("the catalogue", sc.scrubCatalogue())
	for _, l := range e.Logs() {
		sc.noteObstacle("a checkpoint", sc.scrubCheckpoint(l))
	}

	// A segment made after this is newly written, and waits for the next pass.
	p.NextSegment = 1
	p.LastSegment = e.pool.LastID()
	p.save(e.dir)
}

// continuePass reads the rest of the pass's segments. If ctx ends first, the next start goes on from there.
func (sc *scrubber) continuePass(ctx context.Context) {
	p := &sc.progress
	ids, bytes := sc.sealedBetween(p.NextSegment, p.LastSegment)
	sc.pacer.finishBy(time.UnixMilli(p.BeganMs).Add(sc.interval/2), bytes)
	for _, id := range ids {
		sc.scrubSegment(ctx, id)
		if ctx.Err() != nil {
			return
		}
		p.NextSegment = id + 1
		p.save(sc.engine.dir)
	}
	p.NextSegment = 0
	if !p.Incomplete {
		p.CoveredMs = p.BeganMs
		sc.coveredMs.Store(p.CoveredMs)
	}
	p.Damaged = slices.DeleteFunc(p.Damaged, func(id uint64) bool { return !sc.listed(id) })
	p.save(sc.engine.dir)
}

// scrubSegment reads one segment, if it is still there, and records the outcome.
func (sc *scrubber) scrubSegment(ctx context.Context, id uint64) {
	s := sc.retain(id)
	if s == nil {
		return
	}
	defer s.ReleaseGently(func() bool { return ctx.Err() == nil })

	err := sc.readSegment(ctx, s)
	for attempt := 1; Temporary(err) && attempt < scrubAttempts; attempt++ {
		err = sleep(ctx, sc.delay())
		if err == nil {
			err = sc.readSegment(ctx, s)
		}
	}
	if Temporary(err) && fault.CausedBy(err, syscall.EIO) {
		// A disk that keeps failing to read a file has lost it.
		err = fault.Corrupt("segment %d: %v", id, err)
		sc.markLiveLogs(s, err)
	}

	p := &sc.progress
	switch {
	case ctx.Err() != nil:
	case fault.Damage(err):
		sc.report(err)
		if !slices.Contains(p.Damaged, id) {
			p.Damaged = append(p.Damaged, id)
		}
	case err == nil, errors.Is(err, errRemoved):
		p.Damaged = slices.DeleteFunc(p.Damaged, func(damaged uint64) bool { return damaged == id })
	default:
		sc.noteObstacle(fmt.Sprintf("segment %d", id), err)
	}
}

func (sc *scrubber) report(damage error) {
	sc.findings.Add(1)
	sc.engine.logger.Error("the scrub found damage; check the disk", "error", damage)
}

// noteObstacle keeps a pass that had to leave something out from counting as whole.
func (sc *scrubber) noteObstacle(what string, err error) {
	if err == nil {
		return
	}
	sc.progress.Incomplete = true
	sc.engine.logger.Warn("the scrub could not check "+what+", and will try in its next pass", "error", err)
}

// sealedBetween returns, in order, the sealed segments with numbers in [first, last], and about how many bytes they hold.
func (sc *scrubber) sealedBetween(first, last uint64) (ids []uint64, bytes int64) {
	e := sc.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, s := range e.segments {
		if !s.IsSealed() || s.ID < first || s.ID > last {
			continue
		}
		ids = append(ids, s.ID)
		bytes += s.StoredBytes()
	}
	slices.Sort(ids)
	return ids, bytes
}

// retain returns nil if the segment is gone. One whose index Open could not read is known to be damaged already.
func (sc *scrubber) retain(id uint64) *segment.Segment {
	e := sc.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, s := range e.segments {
		if s.ID == id && s.IsSealed() && !s.IndexLost() {
			s.Retain()
			return s
		}
	}
	return nil
}

func (sc *scrubber) listed(id uint64) bool {
	e := sc.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.ContainsFunc(e.segments, func(s *segment.Segment) bool { return s.ID == id })
}
