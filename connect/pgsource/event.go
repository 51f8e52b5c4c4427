package pgsource

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/change"
	"github.com/brocklog/brock/connect/internal/pgvalue"
)

// maxDepth is how deeply Brock lets a value's JSON nest.
const maxDepth = 512

// origin is where and when an event happened. A snapshot has no xid.
type origin struct {
	position change.Position
	lsn      pglogrepl.LSN
	xid      uint32
	time     time.Time
}

type event struct {
	op change.Op
	origin
	before, after row
	goneBy        *change.Position
}

func (e *event) keyRow() row {
	if e.after != nil {
		return e.after
	}
	return e.before
}

// encoder turns events into records.
type encoder struct {
	omitLarge bool
	note      func(format string, args ...any)
	// records is what has been added since reset. Their keys and values stay valid after that.
	records []brock.RecordInput
	scratch []byte
	// block is where keys and values are kept, many to an allocation.
	block []byte
}

func (en *encoder) reset() { en.records = en.records[:0] }

// keep returns a lasting copy of scratch.
func (en *encoder) keep() []byte {
	const blockBytes = 64 << 10
	if len(en.scratch) > cap(en.block)-len(en.block) {
		en.block = make([]byte, 0, max(blockBytes, len(en.scratch)))
	}
	start := len(en.block)
	en.block = append(en.block, en.scratch...)
	return slices.Clip(en.block[start:])
}

// add adds an event's record, and after a delete its tombstone.
func (en *encoder) add(l *layout, e event) error {
	en.scratch = l.appendKey(en.scratch[:0], e.keyRow())
	key := en.keep()
	for {
		en.scratch = l.appendEvent(en.scratch[:0], &e)
		tooLarge := len(key)+len(en.scratch) > l.table.maxRecordBytes
		tooDeep := len(en.scratch) > 2*maxDepth && pgvalue.Depth(en.scratch) > maxDepth
		if !tooLarge && !tooDeep {
			break
		}
		if err := en.omitWorst(l, &e, key, tooDeep); err != nil {
			return err
		}
	}
	en.records = append(en.records, brock.RecordInput{Key: key, Value: en.keep(), Timestamp: e.time})
	if e.op == change.Delete {
		header := brock.Header{Name: change.PositionHeader, Value: string(e.position.Append(nil))}
		en.records = append(en.records, brock.RecordInput{Key: key, Tombstone: true, Timestamp: e.time, Headers: []brock.Header{header}})
	}
	return nil
}

// omitWorst takes the largest or the deepest value out of an event that does not fit a record, if the user allows that.
func (en *encoder) omitWorst(l *layout, e *event, key []byte, tooDeep bool) error {
	var worst *cell
	var worstName string
	worstSize := -1
	for _, cells := range []row{e.before, e.after} {
		for i, c := range cells {
			if c.text == nil || c.state != known || l.columns[i].isKey {
				continue
			}
			size := len(c.text)
			if tooDeep {
				size = pgvalue.Depth(l.columns[i].AppendJSON(nil, c.text))
			}
			if size > worstSize {
				worst = &cells[i]
				worstName = l.columns[i].name
				worstSize = size
			}
		}
	}

	problem := fmt.Sprintf("row %s of %s makes an event of %d bytes, and topic %s takes %d (max_record_bytes, which can be raised to 8 MiB)",
		key, l.table.Table, len(key)+len(en.scratch), l.table.stored.Topic, l.table.maxRecordBytes)
	if tooDeep {
		problem = fmt.Sprintf("row %s of %s makes an event that is nested more than %d deep", key, l.table.Table, maxDepth)
	}
	switch {
	case worst == nil:
		return connect.DataError{Err: errors.New(problem)}
	case !en.omitLarge:
		return connect.DataError{Err: fmt.Errorf("%s; pass --omit-large-values to go on without its column %s", problem, worstName)}
	}
	en.note("warning: %s; leaving out its column %s", problem, worstName)
	worst.state = omitted
	return nil
}

// addTruncate adds a truncation to each partition, so that every reader meets it in order with its own rows.
// A compacted topic takes a key only in the key's own partition, so it tries numbered keys until each has one.
func (en *encoder) addTruncate(l *layout, from origin, topic *brock.Topic) {
	en.scratch = l.appendEvent(en.scratch[:0], &event{op: change.Truncate, origin: from})
	value := en.keep()
	served := map[int]bool{}
	for n := 0; len(served) < topic.Partitions; n++ {
		key := fmt.Appendf(nil, `{"__truncate":%d,%s}`, n, l.tableMember)
		partition := brock.PartitionOf(topic, key)
		if !served[partition] {
			served[partition] = true
			en.records = append(en.records, brock.RecordInput{Key: key, Value: value, Timestamp: from.time, Partition: &partition})
		}
	}
}

func (l *layout) appendKey(dst []byte, cells row) []byte {
	dst = append(dst, '{')
	for i := range l.columns {
		if l.columns[i].isKey {
			dst = l.columns[i].appendMember(dst, cells[i].text)
		}
	}
	if l.shared {
		dst = append(dst, l.tableMember...)
	}
	return closeList(dst, '}')
}

func (l *layout) appendEvent(dst []byte, e *event) []byte {
	dst = append(dst, `{"before":`...)
	dst = l.appendRow(dst, e.before)
	dst = append(dst, `,"after":`...)
	dst = l.appendRow(dst, e.after)

	dst = append(dst, l.sourceStart...)
	if e.op == change.Read {
		dst = append(dst, `,"snapshot":"true"`...)
	} else {
		dst = append(dst, `,"snapshot":"false","txId":`...)
		dst = strconv.AppendUint(dst, uint64(e.xid), 10)
	}
	dst = append(dst, `,"lsn":`...)
	dst = strconv.AppendUint(dst, uint64(e.lsn), 10)
	dst = append(dst, `,"ts_ms":`...)
	dst = strconv.AppendInt(dst, e.time.UnixMilli(), 10)
	dst = append(dst, `,"position":"`...)
	dst = e.position.Append(dst)

	dst = append(dst, `"},"op":"`...)
	dst = append(dst, e.op...)
	dst = append(dst, `","ts_ms":`...)
	dst = strconv.AppendInt(dst, time.Now().UnixMilli(), 10)
	dst = l.appendNames(dst, `,"unchanged":[`, e.after, func(_ *column, c cell) bool { return c.state == unchanged })
	dst = l.appendNames(dst, `,"omitted":[`, e.keyRow(), func(_ *column, c cell) bool { return c.state == omitted })
	dst = l.appendNames(dst, `,"json_null":[`, e.after, func(of *column, c cell) bool { return of.IsJSON() && pgvalue.IsJSONNull(c.text) })
	if e.goneBy != nil {
		dst = fmt.Appendf(dst, `,"gone_by":"%s"`, e.goneBy.Append(nil))
	}
	return append(dst, '}')
}

func (l *layout) appendRow(dst []byte, cells row) []byte {
	if cells == nil {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	for i, c := range cells {
		if c.state == known {
			dst = l.columns[i].appendMember(dst, c.text)
		}
	}
	return closeList(dst, '}')
}

// appendMember appends a name, its value and a comma.
func (c *column) appendMember(dst, text []byte) []byte {
	dst = append(dst, c.member...)
	if text == nil {
		return append(dst, "null,"...)
	}
	return append(c.AppendJSON(dst, text), ',')
}

// appendNames appends a member that lists the chosen columns, unless there is none.
func (l *layout) appendNames(dst []byte, opening string, cells row, chosen func(*column, cell) bool) []byte {
	start := len(dst)
	for i, c := range cells {
		if !chosen(&l.columns[i], c) {
			continue
		}
		if len(dst) == start {
			dst = append(dst, opening...)
		}
		dst = append(pgvalue.AppendString(dst, l.columns[i].name), ',')
	}
	if len(dst) == start {
		return dst
	}
	return closeList(dst, ']')
}

// closeList appends a closing bracket, in place of a last comma.
func closeList(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
