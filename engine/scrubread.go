package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/twin"
)

// errRemoved ends the scrub of a segment that the compactor has taken out, so that its disk comes back.
var errRemoved = errors.New("the segment was removed")

// liveLogs returns the logs that still need entries or receipts of a sealed segment.
func (sc *scrubber) liveLogs(s *segment.Segment) (live []logLimits) {
	e := sc.engine
	nowMs := time.Now().UnixMilli()
	e.mu.RLock()
	defer e.mu.RUnlock()
	for x := range s.Extents() {
		l := e.logs[x.Log]
		if l == nil {
			continue
		}
		deadBytes, _ := l.deadEntries(&x)
		if deadBytes-l.erasures.entryBytesIn(&x) < x.StoredBytes || x.ReceiptsExpireMs > nowMs {
			live = append(live, l.limits())
		}
	}
	return live
}

// markLiveLogs marks each log that needs the segment as damaged, if err is damage.
func (sc *scrubber) markLiveLogs(s *segment.Segment, err error) {
	for _, limits := range sc.liveLogs(s) {
		_ = limits.log.noteDamage(err)
	}
}

// readSegment checks a retained segment's index and each live entry. It marks the logs that it finds damaged, and returns the first damage.
func (sc *scrubber) readSegment(ctx context.Context, s *segment.Segment) error {
	live := sc.liveLogs(s)
	if len(live) == 0 {
		return nil
	}
	// Cached pages would hide what is on the disk, and what the scrub read should not crowd out what readers need.
	s.EvictIfCold()
	defer s.EvictIfCold()
	sc.pacer.resume()

	view, err := s.Reopen()
	if err != nil {
		err = fmt.Errorf("segment %d: %w", s.ID, err)
		sc.markLiveLogs(s, err)
		return err
	}
	defer view.Close() //nolint:errcheck // it was only read

	var firstDamage error
	for _, limits := range live {
		err := sc.readExtent(ctx, s, view.Extent(limits.log.id), limits)
		if unlessDamage(err) != nil {
			return errors.Join(firstDamage, err)
		}
		firstDamage = cmp.Or(firstDamage, err)
	}
	// Resting here too keeps a run of small segments within the pace.
	err = sc.pacer.rest(ctx)
	return cmp.Or(firstDamage, err)
}

// readExtent reads x, which belongs to the scrub's own view of s. It stops at the log's first damage.
func (sc *scrubber) readExtent(ctx context.Context, s *segment.Segment, x *segment.Extent, limits logLimits) error {
	l := limits.log
	if x == nil {
		return l.noteDamage(fault.Corrupt("the index of segment %d is another's", s.ID))
	}
	rows, err := x.LoadRows()
	if err != nil {
		return err
	}
	for i := range rows.Len() {
		row := rows.At(i)
		if !limits.needs(row) {
			continue
		}
		if err := sc.readRow(l, x.Segment, row); err != nil {
			return err
		}
		if !sc.pacer.restIsDue() {
			continue
		}
		if err := sc.pacer.rest(ctx); err != nil {
			return err
		}
		if s.Unlisted() {
			return errRemoved
		}
	}
	return nil
}

func (sc *scrubber) readRow(l *Log, view *segment.Segment, row index.Row) error {
	err := view.ReadEntry(l.id, row, func(e Entry) error {
		sc.readBytes.Add(e.StoredBytes())
		sc.pacer.count(e.StoredBytes())
		return nil
	})
	if err == nil {
		return nil
	}
	err = fmt.Errorf("entry %d in segment %d: %w", row.Index, view.ID, err)
	if row.HasRecords() {
		return l.noteDamageAt(row.Base, row.End, err)
	}
	return l.noteDamage(err)
}

// scrubCatalogue writes a damaged catalogue again, from memory.
func (sc *scrubber) scrubCatalogue() error {
	e := sc.engine
	path := filepath.Join(e.dir, catalogue.FileName)
	disk.Evict(path)
	_, whole, err := twin.Read(path)
	if whole {
		return nil
	}
	if err != nil && !twinLost(err) {
		return err
	}
	sc.report(fault.Corrupt("the catalogue, which is written again"))
	return e.rewriteCatalogue()
}

// scrubCheckpoint mends one copy in a log's checkpoint from the other. If both are gone, the log is damaged.
func (sc *scrubber) scrubCheckpoint(l *Log) error {
	l.checkpointMu.Lock()
	defer l.checkpointMu.Unlock()
	path := l.checkpointPath()
	disk.Evict(path)
	content, whole, err := twin.Read(path)

	l.engine.mu.RLock()
	needed := l.checkpoint > 0 && !l.dropped
	l.engine.mu.RUnlock()
	switch {
	case whole || !needed:
		return nil
	case err == nil:
		sc.report(fault.Corrupt("one copy in checkpoint %d, which is written again from the other", l.id))
		return l.writeCheckpoint(content)
	case twinLost(err):
		sc.report(l.noteDamage(l.errCheckpointLost()))
		return nil
	}
	return err
}

// twinLost reports whether an error from twin.Read means that the content is gone for good.
func twinLost(err error) bool {
	var pathError *os.PathError
	failedRead := errors.As(err, &pathError) && pathError.Op == "read"
	return failedRead || fault.Damage(err) || errors.Is(err, fs.ErrNotExist)
}
