package scenario

import (
	"bytes"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/brocklog/brock/loadtest/internal/load"
)

const offsetLabel = `"offset":`

// stored checks that a produce answer places size records, and is no duplicate.
func stored(answer []byte, size int) error {
	if bytes.Count(answer, []byte{'{'}) != size+1 || !bytes.Contains(answer[max(0, len(answer)-32):], []byte(`"duplicate":false`)) {
		return fmt.Errorf("%d new records were answered with %.300s", size, answer)
	}
	return nil
}

// ledger checks that the batches acknowledged on one partition tile its offsets from 0, with no gap or overlap. It
// keeps only sums, which such a fault would change.
type ledger struct{ records, offsetSum atomic.Int64 }

func (l *ledger) add(answer []byte, size int) error {
	first, _ := load.FirstNumberAfter(answer, offsetLabel)
	last, _ := load.NumberAfter(answer, offsetLabel)
	if last-first != int64(size-1) {
		return fmt.Errorf("a batch of %d records got the offsets %d to %d", size, first, last)
	}
	l.records.Add(int64(size))
	l.offsetSum.Add((first + last) * int64(size) / 2)
	return stored(answer, size)
}

func (l *ledger) balance() error {
	if n := l.records.Load(); l.offsetSum.Load() != n*(n-1)/2 {
		return fmt.Errorf("the %d acknowledged offsets are not 0 to %d, once each", n, n-1)
	}
	return nil
}

// pageAt returns the number of records in an answer, and checks that their offsets run on from offset.
func pageAt(answer []byte, offset int) (records int, err error) {
	records = load.CountValues(answer)
	first, _ := load.FirstNumberAfter(answer, offsetLabel)
	last, _ := load.NumberAfter(answer, offsetLabel)
	if records == 0 || first != int64(offset) || last != int64(offset+records-1) {
		err = fmt.Errorf("a read from offset %d gave %d records, at offsets %d to %d", offset, records, first, last)
	}
	return records, err
}

// member returns the text of a string or a number that stands beside the records of an answer. It looks at the end
// first, to spare a pass over the records.
func member(answer []byte, name string) ([]byte, error) {
	const reach = 512
	for _, part := range [][]byte{answer[max(0, len(answer)-reach):], answer} {
		if _, rest, found := bytes.Cut(part, []byte(`"`+name+`":`)); found {
			rest = bytes.TrimPrefix(rest, []byte(`"`))
			return rest[:max(0, bytes.IndexAny(rest, `",}`))], nil
		}
	}
	return nil, fmt.Errorf("no %s in the answer %.200s", name, answer)
}

// fetch reads from an offset of partition 0, and checks the offsets of the records and next_offset.
func fetch(conn *load.HTTP, topic string, offset int, query string) (answer []byte, records int, err error) {
	answer, err = conn.Do(load.Request("GET", fmt.Sprintf("%s?offset=%d&%s", partitionPath(topic, 0), offset, query), nil))
	if err != nil {
		return nil, 0, err
	}
	if records, err = pageAt(answer, offset); err != nil {
		return nil, 0, err
	}
	next, err := member(answer, "next_offset")
	if err == nil && string(next) != strconv.Itoa(offset+records) {
		err = fmt.Errorf("a fetch from offset %d of %s gave %d records and next_offset %s", offset, topic, records, next)
	}
	return answer, records, err
}

// groupMember polls, committing each poll with the next.
type groupMember struct {
	conn         *load.HTTP
	topic        string
	path, cursor string
}

// join makes the next poll the first of this member.
func (m *groupMember) join(group string, name int) {
	m.path, m.cursor = fmt.Sprintf("/v1/groups/%s/members/m%d/poll", group, name), ""
}

// poll returns the answer. options is further JSON members.
func (m *groupMember) poll(options string) ([]byte, error) {
	if m.cursor != "" {
		options += `,"commit":true,"cursor":"` + m.cursor + `"`
	}
	answer, err := m.conn.Do(load.Request("POST", m.path, fmt.Appendf(nil, `{"topics":[%q],%s}`, m.topic, options)))
	if err != nil {
		return nil, err
	}
	cursor, err := member(answer, "cursor")
	m.cursor = string(cursor)
	return answer, err
}
