package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// maxMergedBytes is where waiting shares stop being merged into one batch. A read of one record costs its whole batch.
const maxMergedBytes = 48 << 10

// maxWriteBytes leaves room in the engine's largest entry for a batch's header.
const maxWriteBytes = engine.MaxEntryBytes - 4<<10

// tenure is what a leader knows of its log once the entries that it has proposed are counted.
type tenure struct {
	term, last uint64
	end        record.Offset
	fence      int
	// receipts are those not yet applied.
	receipts map[engine.Hash]*engine.Receipt
	stage    stage
	steering steering
	// cancel ends the service's spell as leader.
	cancel context.CancelFunc
}

// stage is the next entry: the shares that will make its batch, and the writes that wait for it.
type stage struct {
	batch  engine.Batch
	parts  [][]byte
	bytes  int
	writes []*write
}

type proposal struct {
	index, term uint64
	writes      []*write
}

// errStaleSplit refuses a share that was split among another number of partitions than its idempotency key calls for.
var errStaleSplit = errors.New("the topic has grown")

func (l *loop) admitAll(submissions []*submission) {
	if len(submissions) == 0 {
		return
	}
	nowMs := time.Now().UnixMilli()
	for _, s := range submissions {
		l.admit(s, nowMs)
	}
	for _, r := range l.staged {
		l.flush(r)
	}
	clear(l.staged)
	l.staged = l.staged[:0]
}

// admit vets all of a request's writes before it stages any, so that a refusal stores nothing.
func (l *loop) admit(s *submission, nowMs int64) {
	var refusal *answer
	var probe engine.Probe
	for i := range s.writes {
		w := &s.writes[i]
		if w.replica, w.err = l.writer(w.log); w.err == nil {
			w.err = l.vet(w, &probe, nowMs)
		}
		if w.err != nil && s.kind == taskAppend && refusal == nil && !errors.Is(w.err, ErrNotLeader) {
			refusal = &w.answer
		}
	}
	for i := range s.writes {
		w := &s.writes[i]
		if refusal != nil {
			w.answer = *refusal
		}
		if w.err != nil {
			w.finish(nil)
		} else {
			l.stage(w, nowMs)
		}
	}
}

// writer returns the log's replica if Raft is sure to take a proposal from it.
func (l *loop) writer(log LogName) (*replica, error) {
	r := l.replicas.best(log)
	switch {
	case r != nil && r.condition == frozen:
		return nil, l.errFrozen(log)
	case r == nil || r.tenure == nil || len(r.tenure.stage.writes) == 0 && !r.mayPropose():
		return nil, ErrNotLeader
	}
	return r, nil
}

// mayPropose asks Raft itself, which may have stepped down since the last pass.
func (r *replica) mayPropose() bool {
	s := r.raft.BasicStatus()
	return s.RaftState == raft.StateLeader && s.GetTerm() == r.tenure.term && s.LeadTransferee == raft.None
}

func (l *loop) vet(w *write, probe *engine.Probe, nowMs int64) error {
	r := w.replica
	if size := w.cost(); size > maxWriteBytes {
		return problem.New(problem.TooLarge, "one write holds at most %d bytes as stored, not %d; split it", maxWriteBytes, size)
	}
	if w.keyed() {
		if probe.Key != w.receipt.Key {
			*probe = engine.Probe{Key: w.receipt.Key}
		}
		first := r.findReceipt(w, probe, nowMs)
		switch {
		case w.err != nil:
			return l.storageProblem(w.log, w.err)
		case w.receipt.Source > 0:
			r.vetTransaction(w, first)
			return nil
		case first != nil:
			return vetRepeat(w, first)
		case w.submission.kind == taskAppend && w.receipt.Partitions < r.tenure.fence && !w.completing:
			return errStaleSplit
		}
	}
	if w.submission.kind != taskAppend {
		return nil
	}
	if !l.engine.HasRoom(w.submission.bytes) {
		l.touch(r) // another replica may have room to lead
		return l.errDiskFull()
	}
	if r.alone() {
		return nil
	}
	return l.checkMajorityHasRoom(r.status.Load().voters)
}

// findReceipt returns what the partition remembers under the write's key. A failure to look is left in w.err.
func (r *replica) findReceipt(w *write, probe *engine.Probe, nowMs int64) *engine.Receipt {
	if proposed := r.tenure.receipts[w.receipt.Key]; proposed != nil {
		return proposed
	}
	found, ok, err := r.store.FindReceipt(probe, nowMs)
	if w.err = err; !ok {
		return nil
	}
	return new(found)
}

func vetRepeat(w *write, first *engine.Receipt) error {
	if first.Request != w.receipt.Request {
		return problem.New(problem.IdempotencyConflict,
			"this Idempotency-Key was used for a different request; repeat that one exactly, or use a new key")
	}
	w.duplicate, w.offset, w.number = true, first.First, int64(first.Partitions)
	if w.submission.kind == taskAppend && first.Partitions != w.receipt.Partitions {
		return errStaleSplit
	}
	return nil
}

// vetTransaction finds out whether the partition has taken this share before. last is the last one from its group log.
func (r *replica) vetTransaction(w *write, last *engine.Receipt) {
	state := r.store.State()
	taken := state.Mark(w.receipt.Source)
	if last != nil {
		taken = max(taken, engine.Index(binary.LittleEndian.Uint64(last.Request[:])))
	}
	if w.duplicate, w.offset = w.receipt.SourceIndex <= taken, noOffset; last != nil && last.Request == w.receipt.Request {
		w.offset = last.First
	}
}

// stage puts a vetted write into the next entry.
func (l *loop) stage(w *write, nowMs int64) {
	r := w.replica
	t := r.tenure
	switch kind := w.submission.kind; {
	case kind == taskPropose:
		l.propose(r, w.data, w)
	case kind == taskTrim && w.from > t.end:
		start, _ := r.store.Bounds()
		w.err = errOutOfRange(l.Metadata().describe(w.log), w.from, start, t.end)
		l.follow(w, true)
	case kind == taskTrim:
		l.flush(r)
		l.propose(r, engine.EncodeTrim(w.from), w)
	case kind == taskLookUp && w.fence > t.fence:
		l.flush(r)
		t.fence = w.fence
		l.propose(r, engine.EncodeFence(w.fence), w)
	case kind == taskLookUp && w.fence == 0:
		w.finish(nil)
	case kind == taskLookUp, w.duplicate:
		l.follow(w, false)
	case w.from != noOffset && w.from != t.end:
		conflict := problem.New(problem.OffsetConflict, "expected_offset is %d, but %s ends at %d; read what was written since, then try again",
			w.from, l.Metadata().describe(w.log), t.end)
		conflict.LogEndOffset, w.err = new(int64(t.end)), conflict
		l.follow(w, true)
	default:
		l.stageShare(w, nowMs)
	}
}

// follow holds an answer back until the entries that it was drawn from are committed.
// If current, the answer must also prove that no other leader has written since.
func (l *loop) follow(w *write, current bool) {
	r := w.replica
	if len(r.pending) == 0 && len(r.tenure.stage.writes) == 0 && (!current || r.alone()) {
		w.finish(nil)
		return
	}
	l.wait(w)
}

func (l *loop) wait(w *write) {
	s := &w.replica.tenure.stage
	if len(s.writes) == 0 {
		l.staged = append(l.staged, w.replica)
	}
	s.writes = append(s.writes, w)
}

func (l *loop) stageShare(w *write, nowMs int64) {
	t, run := w.replica.tenure, w.share.Run
	s := &t.stage
	if s.bytes+len(run.Data) > maxMergedBytes {
		l.flush(w.replica)
	}
	b := &s.batch
	if b.Count == 0 {
		b.Base, b.AppendedAtMs, b.MaxTimestampMs = t.end, nowMs, math.MinInt64
	}
	w.offset = t.end
	t.end += record.Offset(run.Count)
	b.End, b.Count, b.SizeBytes = t.end, b.Count+run.Count, b.SizeBytes+w.share.SizeBytes
	b.MaxTimestampMs = max(b.MaxTimestampMs, w.share.MaxTimestampMs)
	s.parts, s.bytes = append(s.parts, run.Data), s.bytes+len(run.Data)
	if w.keyed() {
		w.receipt.First, w.receipt.ExpiresMs = w.offset, nowMs+w.keepMs
		b.Receipts = append(b.Receipts, w.receipt)
		if t.receipts == nil {
			t.receipts = map[engine.Hash]*engine.Receipt{}
		}
		t.receipts[w.receipt.Key] = &w.receipt
	}
	l.wait(w)
}

// flush proposes the stage. With no share in it, the entry is empty and only proves the leadership.
func (l *loop) flush(r *replica) {
	s := &r.tenure.stage
	if len(s.writes) == 0 {
		return
	}
	var data []byte
	if s.batch.Count > 0 {
		if data = s.batch.Append(l.encoded[:0], s.parts...); cap(data) <= 4*maxMergedBytes {
			l.encoded = data
		}
	}
	l.propose(r, data, s.writes...)
	clear(s.parts)
	*s = stage{parts: s.parts[:0]}
}

func (l *loop) propose(r *replica, data []byte, writes ...*write) {
	if err := r.raft.Propose(data); err != nil {
		panic(fmt.Errorf("log %d dropped a proposal after its offsets were handed out: %w", r.name, err))
	}
	for _, w := range writes {
		w.submission.sync = l.sync
	}
	t := r.tenure
	t.last++
	r.pending = append(r.pending, proposal{t.last, t.term, writes})
	l.touch(r)
}
