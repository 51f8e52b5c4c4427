package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"time"
)

func (e *Engine) readStates(st *store) (damage error) {
	err := st.scan(prefixState, func(item storedItem) error {
		id := item.log
		e.nextLog = max(e.nextLog, id+1)
		damage = errors.Join(damage, item.read(func(b []byte) error {
			if len(b) == 0 {
				delete(e.logs, id)
				return nil
			}
			state, err := parseState(b)
			if err == nil {
				e.logs[id] = &Log{engine: e, id: id, state: state}
			}
			return err
		}))
		return nil
	})
	return errors.Join(err, damage)
}

func (s *segment) recovered(log LogID, index Index, use func(Entry) error) error {
	if s.store == nil {
		return s.broken
	}
	return s.store.entry(log, index, use)
}

// reindex rebuilds the log's extent in a segment that was not sealed. An
// unreadable entry gets a row all the same, so that reads of its offsets fail.
func (l *Log) reindex(s *segment) error {
	end, term := l.state.endAtRoll, l.state.FloorTerm
	var holes []Index
	flushHoles := func(until row) {
		for _, index := range holes {
			x := s.extentOf(l.id)
			x.addRow(row{index: index, term: term, base: end, end: until.base,
				maxTimestampMs: math.MaxInt64, appendedAtMs: time.Now().UnixMilli(), storedBytes: storedOverhead})
			x.holes++
			s.entries++
			end = until.base
		}
		holes = nil
	}
	for index := l.state.appliedAtRoll + 1; index <= l.state.Applied; index++ {
		err := s.recovered(l.id, index, func(entry Entry) error {
			c, err := parseCommand(l.state.Kind, entry)
			if err != nil {
				return err
			}
			if c.kind == commandBatch {
				flushHoles(row{base: c.batch.Base})
			} else if len(holes) > 0 && l.state.Kind != Internal {
				// It holds no records, and its place among the offsets is unknown.
				return ErrCorrupt
			}
			flushHoles(row{base: end})
			l.index(s, entry, &c, end)
			end, term = s.extents[l.id].end, entry.Term
			return nil
		})
		if errors.Is(err, ErrCorrupt) {
			holes = append(holes, index)
		} else if err != nil {
			return err
		}
	}
	flushHoles(row{base: l.state.End})
	return nil
}

func (l *Log) readTail(s *segment) {
	for index := l.state.Applied + 1; index <= l.state.Last; index++ {
		if err := s.recovered(l.id, index, func(entry Entry) error {
			entry.Data = bytes.Clone(entry.Data)
			l.tail = append(l.tail, entry)
			return nil
		}); err != nil {
			l.state.Last, l.state.Commit = index-1, min(l.state.Commit, index-1)
			l.engine.lose(fmt.Sprintf("one of the newest entries is unreadable (%v)", err))
		}
	}
}

// findOrphans notes the store's entries that belong to no log, or lie above the last one that is accounted for.
func (e *Engine) findOrphans(s *segment, last func(*Log) Index) {
	if s.store == nil {
		return
	}
	_ = s.store.scan(prefixEntry, func(item storedItem) error { // damage is reported where it matters
		e.nextLog = max(e.nextLog, item.log+1)
		if l := e.logs[item.log]; l == nil || item.index > last(l) {
			s.addOrphan(item.log, item.index, item.bytes())
		}
		return nil
	})
}
