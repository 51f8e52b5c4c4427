package filter

import (
	"time"

	"github.com/brocklog/brock/internal/record"
)

// pauseBytes is how much a Sieve looks at before it gives way, and checks the time.
const pauseBytes = 128 << 10

// Limits say when a Sieve stops. Whatever they are, it looks at one record or more, and keeps the first that passes.
type Limits struct {
	// Records and Bytes bound what it keeps.
	Records int
	Bytes   int64
	// ScanBytes and Deadline bound what it looks at.
	ScanBytes int64
	Deadline  time.Time
	// GiveWay, if set, is called between small parts of the work, and may block for a moment.
	GiveWay func()
}

// Sieve copies the records that pass a filter out of one partition's runs, which it must be given in order. One goroutine uses it.
type Sieve struct {
	// Kept has the records that passed, and SizeBytes is their size.
	Kept      record.Run
	SizeBytes int64
	// Scanned counts the records that were looked at, and ScannedBytes their stored bytes.
	Scanned, ScannedBytes int64
	// Cut says that the Sieve stopped within a run. Next is then the first offset that it has not dealt with.
	Cut  bool
	Next record.Offset
	// Err is set if a run could not be decoded.
	Err error

	matcher matcher
	limits  Limits
	full    bool
	// afterKept is the offset that follows the last record kept.
	afterKept record.Offset
	// pausedAt is ScannedBytes at the last pause.
	pausedAt int64
}

// NewSieve returns a Sieve that has kept nothing.
func NewSieve(f Filter, limits Limits) (*Sieve, error) {
	m, err := f.compile()
	return &Sieve{matcher: m, limits: limits}, err
}

// Full reports whether the Sieve has kept all that it may.
func (s *Sieve) Full() bool { return s.full }

// Allow lets a Sieve that has stopped, and is not full, go on within new limits. They count from its start.
func (s *Sieve) Allow(limits Limits) {
	s.limits = limits
	s.Cut = false
}

// Key returns the only key that passes, or nil if any does.
func (s *Sieve) Key() []byte { return s.matcher.key }

// Take looks at a run, which it does not retain, and reports whether it wants another.
func (s *Sieve) Take(run record.Run) bool {
	if !s.matcher.mayPassAny(run) {
		s.Scanned += int64(run.Count)
		s.ScannedBytes += int64(len(run.Data))
		return s.mayGoOn()
	}
	scan := run.Scanner()
	leftBytes := len(run.Data)
	for scan.Scan() {
		r := &scan.Record
		if s.matcher.passes(r) {
			if !s.hasRoomFor(r) {
				s.full = true
				return s.cutAt(r.Offset)
			}
			s.keep(r)
		}
		s.Scanned++
		s.ScannedBytes += int64(leftBytes - len(scan.Rest().Data))
		leftBytes = len(scan.Rest().Data)
		if s.full || !s.mayGoOn() {
			return s.cutAt(r.Offset + 1)
		}
	}
	s.Err = scan.Err()
	return s.Err == nil
}

func (s *Sieve) cutAt(next record.Offset) bool {
	s.Cut = true
	s.Next = next
	return false
}

func (s *Sieve) hasRoomFor(r *record.Record) bool {
	return s.Kept.Count == 0 || s.SizeBytes+int64(r.Size()) <= s.limits.Bytes
}

func (s *Sieve) keep(r *record.Record) {
	if s.Kept.Count == 0 {
		s.Kept.Base = r.Offset
		s.afterKept = r.Offset
	}
	s.Kept.Data = record.Append(s.Kept.Data, r, r.Offset-s.afterKept)
	s.Kept.Count++
	s.SizeBytes += int64(r.Size())
	s.afterKept = r.Offset + 1
	s.full = s.Kept.Count >= s.limits.Records
}

// mayGoOn reports whether there is work left to spend.
func (s *Sieve) mayGoOn() bool {
	if s.ScannedBytes >= s.limits.ScanBytes {
		return false
	}
	if s.ScannedBytes-s.pausedAt < pauseBytes {
		return true
	}
	s.pausedAt = s.ScannedBytes
	if s.limits.GiveWay != nil {
		s.limits.GiveWay()
	}
	return time.Now().Before(s.limits.Deadline)
}
