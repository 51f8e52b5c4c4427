package filesink

import (
	"bufio"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

// spool holds the records of the next cut as NDJSON, in a file that has no name and so cannot outlive the process.
// One file serves every date, so records whose timestamps are all over the calendar need no more open files or buffers.
type spool struct {
	file   *os.File
	out    *bufio.Writer
	line   []byte
	byDate map[string][]extent

	records int
	bytes   int64
	// since is when the first record was added.
	since time.Time
}

// extent is adjacent lines of one date.
type extent struct{ start, end int64 }

func newSpool(dir, sink string) (*spool, error) {
	file, err := unnamedFile(dir, sink)
	if err != nil {
		return nil, err
	}
	return &spool{file: file, out: bufio.NewWriterSize(file, 256<<10), byDate: map[string][]extent{}}, nil
}

func unnamedFile(dir, sink string) (*os.File, error) {
	file, err := createTemporary(dir, sink, 0o600)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Another copy may have removed it as a leftover.
	return file, nil
}

func (s *spool) close() { s.file.Close() }

// encode returns a record's line, which is valid until the next call.
func (s *spool) encode(r *brock.Record) []byte {
	s.line = append(r.AppendJSON(s.line[:0]), '\n')
	return s.line
}

func (s *spool) add(r *brock.Record, line []byte) error {
	if s.records == 0 {
		s.since = time.Now()
	}
	date := r.Timestamp.UTC().Format(time.DateOnly)
	added := extent{s.bytes, s.bytes + int64(len(line))}
	extents := s.byDate[date]
	if last := len(extents) - 1; last >= 0 && extents[last].end == added.start {
		extents[last].end = added.end
	} else {
		s.byDate[date] = append(extents, added)
	}
	s.records++
	s.bytes = added.end
	_, err := s.out.Write(line)
	return err
}

func (s *spool) dates() []string { return slices.Sorted(maps.Keys(s.byDate)) }

// linesOf returns one date's records, in the order in which they were added.
func (s *spool) linesOf(date string) (io.Reader, error) {
	return &extentReader{s.file, slices.Clone(s.byDate[date])}, s.out.Flush()
}

func (s *spool) reset() error {
	s.out.Reset(s.file)
	clear(s.byDate)
	s.records = 0
	s.bytes = 0
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return s.file.Truncate(0)
}

type extentReader struct {
	file *os.File
	rest []extent
}

func (r *extentReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	next := &r.rest[0]
	n, err := r.file.ReadAt(p[:min(int64(len(p)), next.end-next.start)], next.start)
	next.start += int64(n)
	if next.start == next.end {
		r.rest = r.rest[1:]
	}
	return n, err
}
