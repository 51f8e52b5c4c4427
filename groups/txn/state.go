package txn

import (
	"cmp"
	"container/list"
	"iter"
	"maps"
	"slices"
	"time"
)

const (
	// MaxTimeout is the longest that a producer may ask to keep a transaction open.
	MaxTimeout = time.Hour
	// IDLifetime is how long an idle transactional id is remembered.
	IDLifetime = 7 * 24 * time.Hour
	// MaxIdleBytes bounds one log's idle ids. Past it, the one that has been idle for longest is forgotten early.
	MaxIdleBytes = 4 << 20
	// maxStepBytes bounds one log's open and unfinished transactions. Past it, none may begin or grow.
	maxStepBytes = 16 << 20
)

// Entry is the place of a change in the log.
type Entry struct {
	Index uint64
	AtMs  int64
	// Cluster tells the cluster from one that was restored or recovered from it.
	Cluster uint64
}

// Holder is a transactional id, and the producer that holds it.
type Holder struct {
	ID       string
	Producer Producer
	// Previous is the producer that may still ask for Producer, or NoProducer: its answer was lost, or its transaction timed out.
	Previous Producer
	// Cluster is the one that gave Producer out.
	Cluster uint64
	Timeout time.Duration
	UsedMs  int64
	// Outcome is how the last transaction of Producer ended, or 0.
	Outcome Verb
	// Opens holds the steps of the open transaction, oldest first. Without any, the id is idle.
	Opens []*Step

	// joined has the participants of Opens.
	joined map[Participant]bool
	// place is the holder's element of State.idle, or nil.
	place *list.Element
}

// Participants returns those of the open transaction, in the order in which they were added.
func (h *Holder) Participants() (all []Participant) {
	for _, step := range h.Opens {
		all = append(all, step.Participants...)
	}
	return all
}

// Overdue reports whether the open transaction has timed out, or was open when the cluster was restored.
func (h *Holder) Overdue(age time.Duration, cluster uint64) bool {
	return h.Cluster != cluster || age >= h.Timeout
}

func (h *Holder) idleBytes() int { return 192 + len(h.ID) }

// State is one log's transactional ids.
//
//  1. Each holder in byID is either in open or in idle, which is in the order of last use.
//  2. endings is sorted by index, and a step leaves it only by Finish.
//  3. idleBytes is the sum over idle. stepBytes is the sum over endings and all holders' Opens.
type State struct {
	byID    map[string]*Holder
	open    map[string]*Holder
	idle    list.List
	endings []*Step

	idleBytes, stepBytes int
}

// New returns the state that holds these, as [State.Holders] and [State.Endings] gave them.
func New(holders []*Holder, endings []*Step) *State {
	s := &State{byID: map[string]*Holder{}, open: map[string]*Holder{}}
	for _, h := range holders {
		s.byID[h.ID] = h
		opens := h.Opens
		h.Opens = nil
		s.makeIdle(h, h.UsedMs)
		for _, step := range opens {
			s.addOpen(h, step)
		}
	}
	for _, step := range endings {
		s.addEnding(step)
	}
	return s
}

// IsEmpty reports whether there is nothing to store.
func (s *State) IsEmpty() bool { return len(s.byID) == 0 && len(s.endings) == 0 }

// Len is the number of ids.
func (s *State) Len() int { return len(s.byID) }

// Holder returns nil for an unknown id. The caller must not change the holder.
func (s *State) Holder(id string) *Holder { return s.byID[id] }

// Holders returns all, in an order that is the same on every replica.
func (s *State) Holders() []*Holder {
	all := slices.SortedFunc(s.Open(), func(a, b *Holder) int { return cmp.Compare(a.ID, b.ID) })
	for e := s.idle.Front(); e != nil; e = e.Next() {
		all = append(all, e.Value.(*Holder))
	}
	return all
}

// Open yields the holders that have a transaction open, in no order.
func (s *State) Open() iter.Seq[*Holder] { return maps.Values(s.open) }

// Endings returns the decisions that not every participant is known to have.
func (s *State) Endings() []*Step { return s.endings }

// Steps returns all that a participant may lack, in the order of their indexes.
func (s *State) Steps() []*Step {
	all := slices.Clone(s.endings)
	for h := range s.Open() {
		all = append(all, h.Opens...)
	}
	slices.SortFunc(all, func(a, b *Step) int { return cmp.Compare(a.Index, b.Index) })
	return all
}

// StepBytes is about the memory that the open and unfinished transactions take.
func (s *State) StepBytes() int { return s.stepBytes }

func (s *State) addOpen(h *Holder, step *Step) {
	if len(h.Opens) == 0 {
		s.leaveIdle(h)
		s.open[h.ID] = h
		h.joined = map[Participant]bool{}
	}
	h.Opens = append(h.Opens, step)
	s.stepBytes += step.sizeBytes()
	for _, p := range step.Participants {
		h.joined[p] = true
	}
}

func (s *State) addEnding(step *Step) {
	s.endings = append(s.endings, step)
	s.stepBytes += step.sizeBytes()
}

// makeIdle notes a use of h, which has no transaction open.
func (s *State) makeIdle(h *Holder, atMs int64) {
	s.leaveIdle(h)
	h.UsedMs = atMs
	h.place = s.idle.PushBack(h)
	s.idleBytes += h.idleBytes()
}

func (s *State) leaveIdle(h *Holder) {
	if h.place == nil {
		return
	}
	s.idle.Remove(h.place)
	h.place = nil
	s.idleBytes -= h.idleBytes()
}

// forgetOldIDs keeps the idle ids within their lifetime and their bound.
func (s *State) forgetOldIDs(nowMs int64) {
	for s.idle.Len() > 0 {
		oldest := s.idle.Front().Value.(*Holder)
		if s.idleBytes <= MaxIdleBytes && nowMs-oldest.UsedMs < IDLifetime.Milliseconds() {
			return
		}
		s.leaveIdle(oldest)
		delete(s.byID, oldest.ID)
	}
}
