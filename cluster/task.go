package cluster

import (
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// taskKind says what is asked of a log. The numbers cross between nodes.
type taskKind uint8

// These go through the leader's loop.
const (
	// taskAppend stores share, if the end is from or from is noOffset. It answers offset.
	taskAppend taskKind = 1
	// taskRollForward is taskAppend for a transaction, which a nearly full disk does not stop.
	taskRollForward taskKind = 2
	// taskLookUp raises the fence, and answers as taskAppend would for a repeat. number is the first try's partition count.
	taskLookUp taskKind = 3
	// taskTrim raises the start to from.
	taskTrim taskKind = 4
	// taskPropose puts data into an internal log.
	taskPropose taskKind = 5
)

// These are answered by a leader that has made sure that it still leads. Each answers the bounds too.
const (
	taskBounds taskKind = 16
	// taskOffsetAt answers the offset for the time argument.
	taskOffsetAt taskKind = 17
	// taskLatest answers the chunk of the key in data.
	taskLatest taskKind = 18
	// taskPin is taskExport for a backup. It also holds a group log's later transactions back.
	taskPin taskKind = 19
)

// These are answered by whoever believes that it leads.
const (
	// taskDescribe answers the bounds, the size in number, and inSync.
	taskDescribe taskKind = 32
	// taskStoredAt answers, in number, when from was stored.
	taskStoredAt taskKind = 33
	// taskAwait returns once any of its tasks' logs ends above from.
	taskAwait taskKind = 34
)

// These need no leader.
const (
	// taskRead answers the chunk of [from, to), if the replica has come that far.
	taskRead taskKind = 48
	// taskExport opens an export in the session argument, and answers its header.
	taskExport taskKind = 49
	// taskPage answers the export's next page.
	taskPage taskKind = 50
	// taskRenew keeps the session open, and lets transactions go on. taskRelease ends it.
	taskRenew   taskKind = 51
	taskRelease taskKind = 52
)

func (k taskKind) writes() bool { return k < taskBounds }

func (k taskKind) confirmed() bool { return k >= taskBounds && k < taskDescribe }

// noOffset stands for an offset that is not given, or not known.
const noOffset record.Offset = -1

// task is one question to one log, and its answer. Each kind uses only some of the fields.
type task struct {
	question
	answer
	// doubt says that an earlier try may have taken effect.
	doubt bool
}

type question struct {
	log      LogName
	from, to record.Offset
	argument int64
	budget   Budget
	data     []byte

	share Share
	// receipt is stored with the share for keepMs, unless that is 0.
	receipt engine.Receipt
	keepMs  int64
	fence   int
	// completing says that the request's first try stored a share under the same partition count.
	completing bool
}

func (q *question) keyed() bool { return q.keepMs > 0 }

type answer struct {
	err error
	// node answered. With ErrNotLeader, hint is whom it takes for the leader.
	node, hint NodeID
	offset     record.Offset
	number     int64
	duplicate  bool
	start, end record.Offset
	// lost says that records may be missing from the end.
	lost   bool
	inSync []NodeID
	chunk  engine.Chunk
	bytes  []byte
	// value is what a machine made of a proposal. It does not cross between nodes.
	value any
}

func failAll(tasks []*task, err error) {
	for _, t := range tasks {
		t.err = err
	}
}

func (q *question) write(w *wire.Writer) {
	w.Uint(uint64(q.log))
	for _, v := range [...]int64{int64(q.from), int64(q.to), q.argument, int64(q.budget.Records), q.budget.Bytes,
		q.share.SizeBytes, q.share.MaxTimestampMs, int64(q.fence), q.keepMs} {
		w.Int(v)
	}
	w.Bytes(q.data)
	q.share.Run.Write(w)
	if q.keyed() {
		w.Bool(q.completing)
		q.receipt.Write(w)
	}
}

func (q *question) read(r *wire.Reader) {
	q.log, q.from, q.to, q.argument = LogName(r.Uint()), record.Offset(r.Int()), record.Offset(r.Int()), r.Int()
	q.budget = Budget{Records: int(r.Int()), Bytes: r.Int()}
	q.share.SizeBytes, q.share.MaxTimestampMs, q.fence, q.keepMs = r.Int(), r.Int(), int(r.Int()), r.Int()
	q.data, q.share.Run = r.Bytes(), record.ReadRun(r)
	if q.keyed() {
		q.completing, q.receipt = r.Bool(), engine.ReadReceipt(r)
	}
}

func (a *answer) write(w *wire.Writer) {
	writeError(w, a.err)
	for _, v := range [...]int64{int64(a.hint), int64(a.offset), a.number, int64(a.start), int64(a.end),
		int64(a.chunk.Count), a.chunk.SizeBytes, int64(a.chunk.Next)} {
		w.Int(v)
	}
	w.Bool(a.duplicate)
	w.Bool(a.lost)
	w.Bytes(a.bytes)
	w.Len(len(a.inSync))
	for _, node := range a.inSync {
		w.Uint(uint64(node))
	}
	w.Len(len(a.chunk.Runs))
	for _, run := range a.chunk.Runs {
		run.Write(w)
	}
}

func (a *answer) read(r *wire.Reader) {
	a.err = readError(r)
	a.hint, a.offset, a.number = NodeID(r.Int()), record.Offset(r.Int()), r.Int()
	a.start, a.end = record.Offset(r.Int()), record.Offset(r.Int())
	a.chunk = engine.Chunk{Count: int(r.Int()), SizeBytes: r.Int(), Next: record.Offset(r.Int())}
	a.duplicate, a.lost, a.bytes = r.Bool(), r.Bool(), r.Bytes()
	for range r.Len() {
		a.inSync = append(a.inSync, NodeID(r.Uint()))
	}
	for range r.Len() {
		a.chunk.Runs = append(a.chunk.Runs, record.ReadRun(r))
	}
}

func readTasks(r *wire.Reader) (tasks []*task) {
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		t := new(task)
		t.question.read(r)
		tasks = append(tasks, t)
	}
	return tasks
}
