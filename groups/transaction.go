package groups

import (
	"slices"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
)

// transact commits one poll, if it has a cursor, and accepts its outputs in the same step.
type transact struct {
	cursor      *cursor
	idempotency *cluster.Idempotency
	outputs     []output
}

// accepted is the result of a transact entry: an unfinished transaction, or where a finished one's records went.
type accepted struct {
	unfinished *transaction
	stored     []stored
	duplicate  bool
	// write is the work on unfinished, if the replica that gave this result leads.
	write *transactionWrite
}

// apply gives an *accepted as its result.
func (e *transact) apply(s *state) (any, error) {
	first, err := s.ledger.findRepeat(e.idempotency)
	if first != nil || err != nil {
		return first, err
	}
	m, steps, err := e.check(s, s.nowMs)
	if err != nil {
		return nil, err
	}
	if m != nil {
		s.fenceOlderSessions(m, e.cursor.session)
		s.applySteps(steps)
		if e.cursor.hasRecords() {
			m.lastPoll = e.cursor.pollID()
		}
	}
	if len(e.outputs) == 0 {
		if e.idempotency != nil {
			s.ledger.addReceipt(&receipt{Idempotency: *e.idempotency, atMs: s.nowMs})
		}
		return &accepted{}, nil
	}
	t := &transaction{index: s.index, idempotency: e.idempotency, outputs: e.outputs}
	s.ledger.unfinished = append(s.ledger.unfinished, t)
	return &accepted{unfinished: t}, nil
}

// check returns the member and the commit that applying a new transaction would make, or its error.
func (e *transact) check(s *state, nowMs int64) (m *member, steps []commitStep, err error) {
	if e.cursor != nil {
		g := s.groups[e.cursor.group]
		m, err = g.memberFor(e.cursor)
		if err != nil {
			return nil, nil, err
		}
		steps, err = g.pollSteps(m, e.cursor)
		if err != nil {
			return nil, nil, err
		}
	}
	return m, steps, s.ledger.checkRoom(e, nowMs)
}

// pollSteps checks the commit of exactly the cursor's own poll, and returns what it would change.
func (g *group) pollSteps(m *member, cur *cursor) ([]commitStep, error) {
	var steps []commitStep
	var refusal error
	var withRecords, alreadyCommitted int
	for _, part := range cur.parts {
		p := g.partition(part.topic, part.index)
		// One owner.
		owned := p != nil && p.ownedBy(m, part.epoch)
		if !part.hasRecords {
			// Stepping over a gap commits no record.
			if owned && p.offset >= part.prior && p.advancedBy(part.next) {
				steps = append(steps, commitStep{partition: p, to: part.next})
			}
			continue
		}
		withRecords++
		if p == nil {
			refusal = errTopicNotHeld()
			continue
		}
		if !owned {
			refusal = fenced(p, notOwned)
			continue
		}
		// Polls in order. There is no record between prior and from, so a commit anywhere there is where the poll began.
		pollStart := min(max(p.offset, part.prior), part.from)
		if p.continuesAt(pollStart) {
			steps = append(steps, commitStep{partition: p, to: part.next})
			continue
		}
		refusal = fenced(p, "is not committed exactly up to where this poll began, and a transaction commits one poll, in order")
		if part.next == p.offset || part.next <= p.previousOffset {
			alreadyCommitted++
		}
	}
	// A repeat is refused too, but must learn that its first try worked. lastPoll tells that even after a partition has moved.
	if refusal != nil && (alreadyCommitted == withRecords || m.lastPoll == cur.pollID()) {
		refusal = problem.New(problem.AlreadyCommitted, "this poll is committed already, so nothing was stored; go on polling with its cursor")
	}
	return steps, refusal
}

// finish says that every share of the transaction at index is in its partition. A second one changes nothing.
type finish struct {
	index uint64
	// stored is set only if the transaction has an idempotency key.
	stored []stored
}

func (e *finish) apply(s *state) (any, error) {
	l := &s.ledger
	at := slices.IndexFunc(l.unfinished, func(t *transaction) bool { return t.index == e.index })
	if at < 0 {
		return nil, nil
	}
	if id := l.unfinished[at].idempotency; id != nil {
		l.addReceipt(&receipt{Idempotency: *id, atMs: s.nowMs, stored: e.stored})
	}
	l.unfinished = slices.Delete(l.unfinished, at, at+1)
	delete(l.notes, e.index)
	return nil, nil
}
