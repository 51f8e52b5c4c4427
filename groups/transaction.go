package groups

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Bounds on one log's ledger. Past them a transaction gets overloaded.
const (
	maxUnfinished = 1024
	// maxUnfinishedBytes does not hold back a transaction that is alone.
	maxUnfinishedBytes = 16 << 20
	maxReceiptBytes    = 16 << 20
	// receiptLifetime has a minute to spare, for leaders whose clocks differ.
	receiptLifetime = 11 * time.Minute
)

// ledger holds the transactions that are decided but not yet in their partitions, and the receipts of finished ones.
type ledger struct {
	unfinished []*transaction // by index
	finished   []*receipt     // oldest first

	// The rest is derived.
	receipts     map[[16]byte]*receipt
	receiptBytes int
}

// transaction is a transact entry that was accepted. Nothing can undo it.
type transaction struct {
	index       uint64
	idempotency *cluster.Idempotency
	outputs     []output
}

// output is a transaction's records for one topic.
type output struct {
	topic cluster.TopicID
	// partitions is the count that the records were split by.
	partitions int
	shares     []cluster.Share
}

// stored says where an output went. Its size does not depend on the number of records:
// whoever has the request can split it again by Partitions.
type stored struct {
	Partitions int
	// Firsts has each share's first offset, or noOffset.
	Firsts []int64
}

// noOffset stands for the offset of a record whose topic was deleted before it arrived.
const noOffset record.Offset = -1

type receipt struct {
	cluster.Idempotency
	atMs   int64
	stored []stored
}

func (r *receipt) bytes() int {
	n := 40
	for _, st := range r.stored {
		n += 2 + 4*len(st.Firsts)
	}
	return n
}

func outputBytes(outputs []output) (n int) {
	for _, o := range outputs {
		for _, share := range o.shares {
			n += len(share.Run.Data)
		}
	}
	return n
}

// accepted is the result of a transact entry: an unfinished transaction, or a finished one's receipt.
type accepted struct {
	unfinished *transaction
	stored     []stored
	duplicate  bool
	// write is the work on unfinished, if the replica that gave this result leads.
	write *transactionWrite
}

// transact commits one poll, if it has a cursor, and decides its outputs in the same step.
type transact struct {
	cursor      *cursor
	idempotency *cluster.Idempotency
	outputs     []output
}

// repeat returns the transaction that was accepted under the key, or nil.
func (l *ledger) repeat(id *cluster.Idempotency) (*accepted, error) {
	if id == nil {
		return nil, nil
	}
	found, first := &accepted{duplicate: true}, id
	if r := l.receipts[id.Key]; r != nil {
		found.stored, first = r.stored, &r.Idempotency
	} else if at := slices.IndexFunc(l.unfinished, func(t *transaction) bool {
		return t.idempotency != nil && t.idempotency.Key == id.Key
	}); at >= 0 {
		found.unfinished, first = l.unfinished[at], l.unfinished[at].idempotency
	} else {
		return nil, nil
	}
	if first.Request != id.Request {
		return nil, problem.New(problem.IdempotencyConflict,
			"this Idempotency-Key was used for a different transaction; give each transaction its own key")
	}
	return found, nil
}

func (l *ledger) room(e *transact, nowMs int64) error {
	bytes := outputBytes(e.outputs)
	for _, t := range l.unfinished {
		bytes += outputBytes(t.outputs)
	}
	if len(l.unfinished) >= maxUnfinished || len(l.unfinished) > 0 && bytes > maxUnfinishedBytes {
		return problem.New(problem.Overloaded, "earlier transactions (at most %d, or %d MiB) are still being written to their partitions; try again shortly",
			maxUnfinished, maxUnfinishedBytes>>20)
	}
	if e.idempotency != nil && l.receiptBytes > maxReceiptBytes && !l.finished[0].lapsed(nowMs) {
		return problem.New(problem.Overloaded,
			"the Idempotency-Keys of recent transactions fill %d MiB; send larger transactions, or no key where there is a commit, which already makes a repeat safe",
			maxReceiptBytes>>20)
	}
	return nil
}

func (r *receipt) lapsed(nowMs int64) bool { return nowMs-r.atMs > receiptLifetime.Milliseconds() }

func (l *ledger) prune(nowMs int64) {
	for len(l.finished) > 0 && l.finished[0].lapsed(nowMs) {
		delete(l.receipts, l.finished[0].Key)
		l.receiptBytes -= l.finished[0].bytes()
		l.finished[0], l.finished = nil, l.finished[1:]
	}
}

func (l *ledger) keep(r *receipt) {
	l.finished, l.receipts[r.Key] = append(l.finished, r), r
	l.receiptBytes += r.bytes()
}

// check returns the member and the commit that applying a new transaction would make, or its error.
func (e *transact) check(s *state, nowMs int64) (m *member, steps []step, err error) {
	if e.cursor != nil {
		g := s.groups[e.cursor.group]
		if m, err = g.admit(e.cursor); err != nil {
			return nil, nil, err
		}
		if steps, err = g.pollSteps(m, e.cursor); err != nil {
			return nil, nil, err
		}
	}
	return m, steps, s.ledger.room(e, nowMs)
}

// pollSteps checks the commit of exactly the cursor's own poll.
func (g *group) pollSteps(m *member, cur *cursor) ([]step, error) {
	var steps []step
	var refusal error
	gave, done := 0, 0
	for _, at := range cur.parts {
		p := g.partition(at.topic, at.index)
		owned := p != nil && p.ownedBy(m, at.epoch)
		if !at.gave {
			// Stepping over a gap commits no record.
			if owned && p.offset >= at.prior && p.advancedBy(at.next) {
				steps = append(steps, step{p: p, to: at.next})
			}
			continue
		}
		gave++
		if !owned {
			refusal = fenced(p, notOwned)
			continue
		}
		// There is no record between prior and from, so a commit anywhere there is where the poll began.
		if p.continuesAt(min(max(p.offset, at.prior), at.from)) {
			steps = append(steps, step{p: p, to: at.next})
			continue
		}
		refusal = fenced(p, "is not committed exactly up to where this poll began, and a transaction commits one poll, in order")
		if at.next == p.offset || at.next <= p.stepFrom {
			done++
		}
	}
	if refusal != nil && (done == gave || m.lastPoll == cur.poll()) {
		refusal = problem.New(problem.AlreadyCommitted, "this poll is committed already, so nothing was stored; go on polling with its cursor")
	}
	return steps, refusal
}

// apply gives an *accepted as its result.
func (e *transact) apply(s *state) (any, error) {
	if first, err := s.ledger.repeat(e.idempotency); first != nil || err != nil {
		return first, err
	}
	m, steps, err := e.check(s, s.nowMs)
	if err != nil {
		return nil, err
	}
	if m != nil {
		s.use(m, e.cursor.session)
		s.take(steps)
		if slices.ContainsFunc(e.cursor.parts, func(at part) bool { return at.gave }) {
			m.lastPoll = e.cursor.poll()
		}
	}
	if len(e.outputs) == 0 {
		if e.idempotency != nil {
			s.ledger.keep(&receipt{Idempotency: *e.idempotency, atMs: s.nowMs})
		}
		return &accepted{}, nil
	}
	t := &transaction{s.index, e.idempotency, e.outputs}
	s.ledger.unfinished = append(s.ledger.unfinished, t)
	return &accepted{unfinished: t}, nil
}

// finish says that every share of a transaction is in its partition.
type finish struct {
	index  uint64
	stored []stored
}

func (e *finish) apply(s *state) (any, error) {
	l := &s.ledger
	if at := slices.IndexFunc(l.unfinished, func(t *transaction) bool { return t.index == e.index }); at >= 0 {
		if id := l.unfinished[at].idempotency; id != nil {
			l.keep(&receipt{*id, s.nowMs, e.stored})
		}
		l.unfinished = slices.Delete(l.unfinished, at, at+1)
	}
	return nil, nil
}
