package cluster

import (
	"bytes"
	"sync"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// compresses reports whether every node can read compressed records.
func (w *Writer) compresses() bool { return w.Metadata().ClusterVersion() >= meta.VersionStrict }

// Compress shrinks a share's records in place, once every node can read that. It is done once, before
// the share goes to its leader, so that the loop, the disk, the followers and backups all get the small form.
func (w *Writer) Compress(share *Share) {
	if w.compresses() {
		share.Run.Compress()
	}
}

// maxDraftBytes is the largest request that is encoded in a pooled buffer. A pool would keep a larger one alive outside every budget.
const maxDraftBytes = 256 << 10

// drafts holds the buffers in which shares are encoded and compressed, so that only their final form is allocated.
var drafts = sync.Pool{New: func() any { return new([maxDraftBytes]byte) }}

// encode writes each record into the share that it has been counted in. It returns their size before compression.
func (s *shareSet) encode(records []record.Input, placed []Placed, nowMs int64, compress bool) (encodedBytes int64) {
	draft := drafts.Get().(*[maxDraftBytes]byte)
	defer drafts.Put(draft)
	drafted := s.makeRoom(draft[:])

	for i := range records {
		r := records[i].Record
		if r.TimestampMs == record.NoTimestamp {
			r.TimestampMs = nowMs
		}
		share := s.of(placed[i].Partition)
		share.Run.Data = record.Append(share.Run.Data, &r, 0)
		share.MaxTimestampMs = max(share.MaxTimestampMs, r.TimestampMs)
	}

	for i := range s.list {
		run := &s.list[i].Run
		encodedBytes += int64(len(run.Data))
		if compress {
			run.Compress()
		}
		// The loop's queue counts a share by its length, so one that has shrunk must let go of its buffer too.
		if i < drafted || record.BeginsWithBlock(run.Data) {
			run.Data = bytes.Clone(run.Data)
		}
	}
	return encodedBytes
}

// makeRoom gives each share an empty buffer, and returns how many of them, from the first, lie in draft.
func (s *shareSet) makeRoom(draft []byte) (drafted int) {
	for i := range s.list {
		share := &s.list[i]
		size := int(share.SizeBytes) + share.Run.Count*record.MaxOverhead
		if i > drafted || size > len(draft) {
			share.Run.Data = make([]byte, 0, size)
			continue
		}
		share.Run.Data = draft[:0:size]
		draft = draft[size:]
		drafted++
	}
	return drafted
}
