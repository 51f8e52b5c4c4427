package batch

import "github.com/brocklog/brock/internal/record"

// MarkerBytes is the size of a control batch.
const MarkerBytes = HeaderBytes + 17

// Span is the offsets [Base, End), which hold records of one transaction, or its marker.
type Span struct {
	ProducerID    int64
	ProducerEpoch int16
	Base, End     record.Offset
	// Commits and TimeMs are those of a marker.
	IsMarker, Commits bool
	TimeMs            int64
}

func (s *Span) attributes() uint16 {
	if s.IsMarker {
		return transactional | control
	}
	return transactional
}

// spanAt writes the markers before a record's offset, and returns the span that holds it, or nil.
func (e *Encoder) spanAt(offset record.Offset) *Span {
	if len(e.spans) == 0 {
		return nil
	}
	e.passSpans(offset)
	if len(e.spans) == 0 || e.spans[0].Base > offset {
		return nil
	}
	return &e.spans[0]
}

// passSpans leaves behind the spans that end at or before offset, and writes those that are markers.
func (e *Encoder) passSpans(offset record.Offset) {
	for len(e.spans) > 0 && e.spans[0].End <= offset {
		if e.spans[0].IsMarker {
			e.addMarker(&e.spans[0])
		}
		e.spans = e.spans[1:]
	}
}

// addMarker writes a control batch. Its record's key is a version and a type, and its value a version and the coordinator's epoch.
func (e *Encoder) addMarker(marker *Span) {
	if e.open.count > 0 {
		e.finish()
	}
	var key [4]byte
	var value [6]byte
	if marker.Commits {
		key[3] = 1
	}
	e.begin(record.Origin{}, marker.Base, marker.TimeMs)
	e.open.span = marker
	e.open.count = 1
	e.open.last = marker.Base
	e.out = appendRecord(e.out, &record.Record{Key: key[:], Value: value[:]}, 0, 0)
	e.finish()
}
