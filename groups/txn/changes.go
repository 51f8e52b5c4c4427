package txn

import (
	"math"
	"slices"
	"time"
)

// This file is the changes. Each returns the step that it has made, or nil, and changes nothing if it refuses.

// lastEpoch is never given out, so that any producer can be fenced.
const lastEpoch = math.MaxInt16

// Init is a producer's request to hold a transactional id.
type Init struct {
	ID      string
	Timeout time.Duration
	// Current is what the producer has been so far, or NoProducer.
	Current Producer
	// UnusedID is taken if a new producer ID is needed.
	UnusedID int64
}

// Init fences whoever holds the id, aborts their open transaction, and returns their successor.
func (s *State) Init(e Entry, q Init) (Producer, *Step, error) {
	if q.Timeout <= 0 || q.Timeout > MaxTimeout {
		return NoProducer, nil, InvalidTimeout
	}
	h := s.byID[q.ID]
	next := Producer{q.UnusedID, 0}
	switch {
	case h == nil:
		h = &Holder{ID: q.ID}
		s.byID[q.ID] = h
	case h.Cluster != e.Cluster:
		// The cluster that this one was restored from may have given out the next epochs.
	case q.Current == NoProducer, q.Current == h.Producer:
		if h.Producer.Epoch < lastEpoch-1 {
			next = Producer{h.Producer.ID, h.Producer.Epoch + 1}
		}
	case q.Current != h.Previous:
		return NoProducer, nil, Fenced
	case h.Producer.Epoch < lastEpoch:
		return h.Producer, nil, nil
	}
	var step *Step
	if len(h.Opens) > 0 {
		step = s.decide(e, h, AbortAndFence)
	}
	h.Producer = next
	h.Previous = q.Current
	h.Cluster = e.Cluster
	h.Timeout = q.Timeout
	h.Outcome = 0
	s.makeIdle(h, e.AtMs)
	s.forgetOldIDs(e.AtMs)
	return next, step, nil
}

// heldBy returns the id's holder, if that is p.
func (s *State) heldBy(e Entry, id string, p Producer) (*Holder, error) {
	h := s.byID[id]
	switch {
	case h == nil, h.Producer.ID != p.ID:
		return nil, UnknownProducer
	case h.Cluster != e.Cluster:
		// The restore may have lost a part of what the producer takes for its transaction.
		return nil, Fenced
	case h.Producer.Epoch != p.Epoch, p.Epoch == lastEpoch:
		// This is what keeps a zombie from writing or committing beside its successor.
		return nil, Fenced
	}
	return h, nil
}

// Add brings participants into the producer's transaction, which it begins if none is open.
func (s *State) Add(e Entry, id string, p Producer, participants []Participant) (*Step, error) {
	h, err := s.heldBy(e, id, p)
	if err != nil {
		return nil, err
	}
	step := &Step{Transaction: Transaction{id, p, e.Index, e.AtMs}, Index: e.Index, Verb: Open}
	if len(h.Opens) > 0 {
		step.Transaction = h.Opens[0].Transaction
	}
	named := map[Participant]bool{}
	for _, participant := range participants {
		if !h.joined[participant] && !named[participant] {
			step.Participants = append(step.Participants, participant)
		}
		named[participant] = true
	}
	if len(step.Participants) == 0 {
		return nil, nil
	}
	if s.stepBytes+step.sizeBytes() > maxStepBytes {
		return nil, Full
	}
	s.addOpen(h, step)
	return step, nil
}

// End decides the producer's transaction that began at that index, or confirms how its last one ended if began is 0.
// A request that is applied late therefore cannot end a transaction that began after the leader took it.
func (s *State) End(e Entry, id string, p Producer, began uint64, verb Verb) (*Step, error) {
	h, err := s.heldBy(e, id, p)
	switch {
	case err != nil:
		return nil, err
	case len(h.Opens) == 0 && h.Outcome == verb:
		return nil, nil
	case len(h.Opens) == 0:
		return nil, InvalidState
	case h.Opens[0].Began != began:
		return nil, Busy
	}
	return s.decide(e, h, verb), nil
}

// Fence aborts the transaction that began at that index, if it is still open. Its producer must ask for the next epoch.
func (s *State) Fence(e Entry, id string, began uint64) *Step {
	h := s.byID[id]
	if h == nil || len(h.Opens) == 0 || h.Opens[0].Began != began {
		return nil
	}
	h.Previous = h.Producer
	h.Producer.Epoch++
	return s.decide(e, h, AbortAndFence)
}

func (s *State) decide(e Entry, h *Holder, verb Verb) *Step {
	step := &Step{Transaction: h.Opens[0].Transaction, Index: e.Index, Verb: verb, Participants: h.Participants()}
	s.addEnding(step)

	for _, open := range h.Opens {
		s.stepBytes -= open.sizeBytes()
	}
	delete(s.open, h.ID)
	h.Opens = nil
	h.joined = nil
	h.Outcome = verb
	s.makeIdle(h, e.AtMs)
	s.forgetOldIDs(e.AtMs)
	return step
}

// Finish notes that all participants have the decision at that index. A second call changes nothing.
func (s *State) Finish(index uint64) {
	at := slices.IndexFunc(s.endings, func(step *Step) bool { return step.Index == index })
	if at < 0 {
		return
	}
	s.stepBytes -= s.endings[at].sizeBytes()
	s.endings = slices.Delete(s.endings, at, at+1)
}
