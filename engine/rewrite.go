package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

const (
	// damagedRetry is how long the compactor leaves a segment alone after it failed to read it.
	damagedRetry    = 10 * time.Minute
	maxRewritePause = 50 * time.Millisecond
)

// rewriter copies what is live in neighbouring segments into one new segment. The compactor owns it.
type rewriter struct {
	compactor *compactor
	old       []*segment.Segment
	out       *segment.Builder
	// stillSuperseded is each log's superseded bytes that had to be copied, because they are above its floor.
	stillSuperseded map[LogID]int64
	// onlyBookkeeping becomes the new segment's.
	onlyBookkeeping bool
	// resumedAt and bytesAtResume are the time and the bytes written at the end of the last pause.
	resumedAt     time.Time
	bytesAtResume int64
}

func (c *compactor) rewrite(chosen []candidate) error {
	e := c.engine
	w := rewriter{compactor: c, stillSuperseded: map[LogID]int64{}, onlyBookkeeping: true}
	var liveBytes int64
	for _, candidate := range chosen {
		w.old = append(w.old, candidate.segment)
		liveBytes += candidate.liveBytes()
	}
	if err := e.space.Reserve(liveBytes + disk.WriteMargin); err != nil {
		return err
	}
	rewritten, err := w.build()
	if err != nil {
		return err
	}
	clear(c.keyChains)
	return e.replaceSegments(w.old, rewritten, c.unhurried)
}

// build returns nil if nothing is live.
func (w *rewriter) build() (s *segment.Segment, err error) {
	w.out, err = w.compactor.engine.pool.NewBuilder()
	if err != nil {
		return nil, err
	}
	w.resumedAt = time.Now()
	if err := w.copyAll(); err != nil {
		w.out.Abort()
		return nil, fmt.Errorf("rewrite segments %d to %d: %w", w.old[0].ID, w.old[len(w.old)-1].ID, err)
	}
	s, err = w.out.Finish()
	if s == nil {
		return nil, err
	}
	s.KeysCounted = true
	s.OnlyBookkeeping = w.onlyBookkeeping
	s.Superseded = w.stillSuperseded
	anyDeleted := slices.ContainsFunc(w.old, func(s *segment.Segment) bool { return s.Deleted })
	s.Deleted = anyDeleted && len(w.stillSuperseded) > 0
	return s, nil
}

// copyAll goes log by log, so that each log's entries end up together.
func (w *rewriter) copyAll() error {
	logs := map[LogID]bool{}
	for _, s := range w.old {
		for x := range s.Extents() {
			logs[x.Log] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(logs)) {
		if err := w.copyLog(id); err != nil {
			return err
		}
	}
	for _, s := range w.old {
		if err := w.copyReceipts(s); err != nil {
			w.compactor.backOffIfDamaged(s, err)
			return err
		}
	}
	return nil
}

// backOffIfDamaged keeps the compactor away from a damaged segment for a while. Its files stay as they are, for a repair.
func (c *compactor) backOffIfDamaged(s *segment.Segment, err error) {
	if fault.Damage(err) {
		s.RetryAtMs = c.nowMs + damagedRetry.Milliseconds()
	}
}

// logLimits is what may go of a log, as its state on disk had it at one moment.
type logLimits struct {
	log          *Log
	name         uint64
	kind         Kind
	compactLimit Index
	start        record.Offset
	erased       *erasures
}

// limits needs the engine's mu.
func (l *Log) limits() logLimits {
	return logLimits{log: l, name: l.state.Name, kind: l.state.Kind, compactLimit: l.compactLimit(), start: l.saved.Start, erased: l.erasures}
}

// needs reports whether Raft, a reader or a start may still ask for a row's entry.
func (l logLimits) needs(row index.Row) bool {
	return row.Index > l.compactLimit || row.HasRecordsFrom(l.start) || (!row.HasRecords() && l.erased.needsEntry(row.Index))
}

func (w *rewriter) copyLog(id LogID) error {
	e := w.compactor.engine
	e.mu.RLock()
	l := e.logs[id]
	if l == nil {
		e.mu.RUnlock()
		return nil
	}
	limits := l.limits()
	e.mu.RUnlock()

	for _, s := range w.old {
		x := s.Extent(id)
		if x == nil {
			continue
		}
		if err := w.copyExtent(x, limits); err != nil {
			w.compactor.backOffIfDamaged(s, err)
			return l.noteDamage(err)
		}
	}
	return nil
}

func (w *rewriter) copyExtent(x *segment.Extent, limits logLimits) (err error) {
	// Keys are compacted only in an extent that is old enough, and that Raft needs none of.
	var filter *keyFilter
	if x.LastIndex > limits.compactLimit || w.compactor.tooYoungToCompact(limits.log, x) {
		if bytes := x.Segment.Superseded[x.Log]; bytes != 0 {
			w.stillSuperseded[x.Log] += bytes
		}
	} else if limits.kind.Compacts() {
		filter, err = w.newKeyFilter(x, limits)
		if err != nil {
			return err
		}
	}

	rows, err := x.LoadRows()
	if err != nil {
		return err
	}
	for i := range rows.Len() {
		if err := w.copyRow(x, rows.At(i), limits, filter); err != nil {
			return err
		}
		if err := w.pause(); err != nil {
			return err
		}
	}
	return nil
}

func (w *rewriter) copyRow(x *segment.Extent, row index.Row, limits logLimits, filter *keyFilter) error {
	if !limits.needs(row) {
		return nil
	}
	add := func(e Entry) error {
		if w.compactor.engine.mustGoInTime(limits.kind, limits.name, e) {
			w.onlyBookkeeping = false
		}
		return w.out.Add(x.Log, limits.kind, e, row.Base)
	}
	// Raft may send this entry to a follower, and a start may read it, so it must stay exactly as it is.
	if row.Index > limits.compactLimit || !row.HasRecords() {
		return x.Segment.ReadEntry(x.Log, row, add)
	}
	return x.Segment.ReadBatch(x.Log, row, func(e Entry, b *Batch) error {
		if filter != nil && b.End > filter.chain.stable {
			filter = nil
		}
		b, err := filter.settle(b, limits.log)
		if b == nil || err != nil {
			return err
		}
		if b.IsMarker() || (filter == nil && b.Base >= limits.start && !limits.erased.hidesAnyOf(b)) {
			return add(e)
		}
		kept, err := b.Filter(limits.start, func(r *record.Record) bool {
			return !limits.erased.hides(r) && (filter == nil || filter.keeps(b, r))
		})
		if err != nil || kept.Count == 0 {
			return err
		}
		e.Data = kept.Encode()
		return add(e)
	})
}

// copyReceipts keeps those that have not expired, whatever became of their records.
func (w *rewriter) copyReceipts(s *segment.Segment) error {
	e, nowMs := w.compactor.engine, w.compactor.nowMs
	if s.ReceiptsExpireMs <= nowMs {
		return nil
	}
	tables, err := s.LoadTables()
	if err != nil {
		return err
	}
	logExists := map[LogID]bool{}
	e.mu.RLock()
	for x := range s.Extents() {
		logExists[x.Log] = e.logs[x.Log] != nil
	}
	e.mu.RUnlock()
	for i := range tables.Receipts.Len() {
		log, r := tables.Receipts.At(i)
		if r.ExpiresMs > nowMs && logExists[log] {
			w.out.AddReceipt(log, r)
		}
	}
	return nil
}

// pause paces the rewrite: after each write it waits for half as long as it worked.
func (w *rewriter) pause() error {
	if w.out.WrittenBytes() > w.bytesAtResume {
		time.Sleep(min(time.Since(w.resumedAt)/2, maxRewritePause))
		w.resumedAt = time.Now()
		w.bytesAtResume = w.out.WrittenBytes()
	}
	return w.compactor.ctx.Err()
}
