package engine

import (
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/engine/internal/segment"
)

// retryInterval is how often a roll or a seal that the machine stood in the way of is tried again.
const retryInterval = 250 * time.Millisecond

// sealer seals the segment that a roll left, and then makes the next one, so that no commit waits for either.
// It is safe for concurrent use.
//
//  1. A roll acquires the sealer, and its seal releases it. So at most one segment is sealing, as recovery expects.
//  2. A seal ends in success or in the engine's failure. It waits out whatever is temporary.
type sealer struct {
	engine *Engine
	// idle holds one value while no roll or seal is under way: the next segment, or nil if none was made.
	idle chan *segment.Segment
	// obstacle is the temporary failure that the seal is waiting out, if any.
	obstacle atomic.Pointer[error]
	// wanted says that the next roll, or a stop, is due already.
	wanted   atomic.Bool
	stopping chan struct{}
	rolled   chan struct{}
}

// newSealer returns one that is acquired, for recovery to release.
func newSealer(e *Engine) *sealer {
	return &sealer{
		engine:   e,
		idle:     make(chan *segment.Segment, 1),
		stopping: make(chan struct{}),
		rolled:   make(chan struct{}, 1),
	}
}

func (s *sealer) busy() bool { return len(s.idle) == 0 }

// acquire waits for the last seal to end, and returns the next segment if one is ready.
// If that seal is held up, it returns the reason instead.
func (s *sealer) acquire() (next *segment.Segment, err error) {
	for {
		if obstacle := s.obstacle.Load(); obstacle != nil {
			return nil, *obstacle
		}
		select {
		case next := <-s.idle:
			return next, nil
		case <-time.After(retryInterval):
		}
	}
}

func (s *sealer) release(next *segment.Segment) { s.idle <- next }

// await waits for the last seal to end, unless that is held up.
func (s *sealer) await() error {
	next, err := s.acquire()
	if err != nil {
		return err
	}
	s.release(next)
	return nil
}

// stop is acquire for closing: a seal that is held up gives up, and is left to the next start.
func (s *sealer) stop() (next *segment.Segment) {
	close(s.stopping)
	s.wanted.Store(true)
	return <-s.idle
}

// steps returns the steps of a seal. The catalogue calls the segment sealed only once its store and its index are durable,
// and only then does the journal go.
func (s *sealer) steps(old *segment.Segment, applied appliedIndexes, gently func() bool) []func() error {
	return []func() error{
		func() error { return old.SealStore(applied) },
		old.SyncStore,
		old.WriteIndex,
		func() error { return s.engine.updateCatalogue(old.SetSealed) },
		func() error {
			old.RemoveJournal(gently)
			return nil
		},
	}
}

// seal is for opening and closing, when there is no point in waiting.
func (s *sealer) seal(old *segment.Segment, applied appliedIndexes) error {
	for _, step := range s.steps(old, applied, nil) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// sealAndRelease runs in a goroutine of its own.
func (s *sealer) sealAndRelease(old *segment.Segment, applied appliedIndexes, signal bool) {
	var next *segment.Segment
	if err := s.sealPatiently(old, applied); err != nil {
		_ = s.engine.fail(err) // the next commit reports it
	} else {
		next, _ = s.engine.pool.Create() // the next roll tries again, and reports it
	}
	s.release(next)
	if signal {
		select {
		case s.rolled <- struct{}{}:
		default:
		}
	}
}

func (s *sealer) sealPatiently(old *segment.Segment, applied appliedIndexes) error {
	defer s.obstacle.Store(nil)
	for _, step := range s.steps(old, applied, s.unhurried) {
		err := step()
		for Temporary(err) {
			s.noteObstacle(old, err)
			select {
			case <-time.After(retryInterval):
			case <-s.stopping:
				return err
			}
			err = step()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unhurried reports that neither a roll, a stop nor a full disk is waiting for the seal.
func (s *sealer) unhurried() bool { return !s.wanted.Load() && s.engine.HasRoom(0) }

func (s *sealer) noteObstacle(old *segment.Segment, err error) {
	previous := s.obstacle.Swap(&err)
	if previous == nil {
		s.engine.logger.Warn("cannot seal a segment, and will keep trying", "segment", old.ID, "error", err)
	}
}
