package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// errRemoved ends the scrub of a segment that the compactor has taken out, so that its disk comes back.
var errRemoved = errors.New("the segment was removed")

// liveExtent is what is still needed of an extent.
type liveExtent struct {
	log   *Log
	cut   Index
	start record.Offset
}

// needs reports whether Raft or a reader may still ask for a row's entry.
func (x liveExtent) needs(w row) bool {
	return w.index > x.cut || w.end > max(w.base, x.start)
}

// liveExtents returns the logs that still need entries or receipts of a sealed segment.
func (s *segment) liveExtents() (live []liveExtent) {
	nowMs := time.Now().UnixMilli()
	s.engine.mu.RLock()
	defer s.engine.mu.RUnlock()
	for _, x := range s.sortedExtents() {
		l := s.engine.logs[x.log]
		if l == nil {
			continue
		}
		dead, _ := l.deadBytes(x)
		if dead < x.storedBytes || x.receiptsExpireMs > nowMs {
			live = append(live, liveExtent{log: l, cut: l.compactLimit(), start: l.saved.Start})
		}
	}
	return live
}

// markLiveLogs marks each log that needs the segment as damaged.
func (s *segment) markLiveLogs(damage error) {
	for _, x := range s.liveExtents() {
		_ = x.log.noteDamage(damage)
	}
}

// readSegment checks a held segment's index and each live entry, marks the logs that it finds damaged, and
// returns the first damage. It opens the files anew, as a start would, and so leaves the readers' stores alone.
func (sc *scrubber) readSegment(ctx context.Context, s *segment) error {
	live := s.liveExtents()
	if len(live) == 0 {
		return nil
	}
	// Cached pages would hide what is on the disk, and what the scrub read should not crowd out what readers need.
	s.evictIfCold()
	defer s.evictIfCold()
	sc.pacer.resume()

	fresh := sc.engine.segmentAt(listing{ID: s.ID, Phase: phaseSealed})
	defer fresh.close() //nolint:errcheck // it was only read
	err := fresh.readSummary()
	if err == nil {
		_, err = fresh.loadIndex()
		if errors.Is(err, ErrCorrupt) {
			s.index.condemn(err)
		}
	}
	if err == nil {
		err = fresh.openUnlessEmpty()
	}
	if err != nil {
		err = fmt.Errorf("segment %d: %w", s.ID, err)
		s.markLiveLogs(err)
		return err
	}

	var firstDamage error
	for _, x := range live {
		err := sc.readExtent(ctx, s, fresh, x)
		if err != nil && !errors.Is(err, ErrCorrupt) {
			return errors.Join(firstDamage, err)
		}
		if firstDamage == nil {
			firstDamage = err
		}
	}
	// Resting here too keeps a run of small segments within the pace.
	if err := sc.pacer.rest(ctx); firstDamage == nil {
		return err
	}
	return firstDamage
}

// openUnlessEmpty gives a segment that nobody else uses a store. One of only receipts has none.
func (s *segment) openUnlessEmpty() (err error) {
	if s.entries > 0 {
		s.store, _, err = s.openForReading(true)
	}
	return err
}

// readExtent reads from fresh, which is the scrub's own view of s. It stops at the log's first damage.
func (sc *scrubber) readExtent(ctx context.Context, s, fresh *segment, x liveExtent) error {
	all, err := fresh.extentOf(x.log.id).loadRows()
	if err != nil {
		return err
	}
	for i := range all.len() {
		w := all.at(i)
		if !x.needs(w) {
			continue
		}
		var bytes int64
		err := fresh.store.indexed(x.log.id, w, func(e Entry) error {
			bytes = e.storedBytes()
			return nil
		})
		if err != nil {
			err = fmt.Errorf("entry %d in segment %d: %w", w.index, s.ID, err)
			if w.end > w.base {
				return x.log.damage(w.base, w.end, err)
			}
			return x.log.noteDamage(err)
		}
		sc.readBytes.Add(bytes)
		if !sc.pacer.count(bytes) {
			continue
		}
		if err := sc.pacer.rest(ctx); err != nil {
			return err
		}
		if s.removed.Load() {
			return errRemoved
		}
	}
	return nil
}

// evictIfCold drops a segment's files from the page cache, unless readers have its store open.
func (s *segment) evictIfCold() {
	s.gate.RLock()
	inUse := s.store != nil
	s.gate.RUnlock()
	if inUse {
		return
	}
	names, _ := listDir(s.dir) // the reading reports a failure
	for _, name := range names {
		evict(filepath.Join(s.dir, name))
	}
}

// scrubCatalogue writes a damaged catalogue again, from memory.
func (sc *scrubber) scrubCatalogue() error {
	e := sc.engine
	path := filepath.Join(e.dir, catalogueName)
	evict(path)
	_, whole, err := readTwin(path)
	if whole {
		return nil
	}
	if err != nil && !twinLost(err) {
		return err
	}
	sc.report(corrupt("the catalogue, which is written again"))
	return e.updateCatalogue(func() {})
}

// scrubCheckpoint mends one copy in a log's checkpoint from the other. If both are gone, the log is damaged.
func (sc *scrubber) scrubCheckpoint(l *Log) error {
	l.checkpointMu.Lock()
	defer l.checkpointMu.Unlock()
	path := l.checkpointPath()
	evict(path)
	content, whole, err := readTwin(path)

	l.engine.mu.RLock()
	needed := l.checkpoint > 0 && !l.dropped
	l.engine.mu.RUnlock()
	switch {
	case whole || !needed:
		return nil
	case err == nil:
		sc.report(corrupt("one copy in checkpoint %d, which is written again from the other", l.id))
		return l.writeCheckpoint(content)
	case twinLost(err):
		sc.report(l.noteDamage(corrupt("checkpoint %d is missing or unreadable", l.id)))
		return nil
	}
	return err
}

// twinLost reports whether an error from readTwin means that the content is gone for good.
func twinLost(err error) bool {
	var pathError *os.PathError
	failedRead := errors.As(err, &pathError) && pathError.Op == "read"
	return failedRead || errors.Is(err, ErrCorrupt) || errors.Is(err, fs.ErrNotExist)
}
