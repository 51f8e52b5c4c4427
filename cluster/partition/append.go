package partition

import (
	"errors"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// ErrStaleSplit refuses a share that was split among another number of partitions than its idempotency key calls for.
var ErrStaleSplit = errors.New("the topic has grown")

// Idempotency lets a partition recognise a repeat of a request.
type Idempotency struct {
	// Key and Request are the hashes of the request's idempotency key and of the request itself.
	Key, Request engine.Hash
	// Partitions is the count by which the request was split.
	Partitions int
	// KeepMs is how long the partition remembers the request. It is 0 for a request with no key.
	KeepMs int64
}

// Given reports whether the request has a key.
func (id *Idempotency) Given() bool { return id.KeepMs > 0 }

// firstTry returns the result of the request's first try, if this partition has taken that.
func (id *Idempotency) firstTry(l *Leader, probe *engine.Probe, nowMs int64) (Result, error) {
	first, found, err := l.findReceipt(engine.Receipt{Key: id.Key}, probe, nowMs)
	if err != nil || !found {
		return Result{}, err
	}
	if first.Request != id.Request {
		return Result{}, problem.New(problem.IdempotencyConflict,
			"this idempotency key was used for a different request; repeat that one exactly, or use a new key")
	}
	return Result{Offset: first.First, Duplicate: true, SplitAmong: first.Partitions}, nil
}

// Append stores a share, unless it is a repeat.
type Append struct {
	Share Share
	// ExpectedOffset must be the partition's end, unless it is NoOffset.
	ExpectedOffset record.Offset
	// Key, unless it is nil, must hold too.
	Key         *KeyCondition
	Idempotency Idempotency
	// Completing says that the request's first try stored a share elsewhere under the same partition count, so no fence stops it.
	Completing bool
}

// RecordBytes implements Command.
func (a *Append) RecordBytes() int { return len(a.Share.Run.Data) }

func (a *Append) check(l *Leader, probe *engine.Probe, nowMs int64) (Result, error) {
	id := &a.Idempotency
	if !id.Given() {
		return Result{}, nil
	}
	first, err := id.firstTry(l, probe, nowMs)
	switch {
	case err != nil:
		return first, err
	case first.Duplicate && first.SplitAmong != id.Partitions:
		return first, ErrStaleSplit
	case !first.Duplicate && id.Partitions < l.fence && !a.Completing:
		// A repeat has looked here and found nothing, so it is being stored elsewhere.
		return first, ErrStaleSplit
	}
	return first, nil
}

func (a *Append) decide(l *Leader, result *Result, nowMs int64) (Step, error) {
	if result.Duplicate {
		return Step{Answer: AfterEarlierEntries}, nil
	}
	if a.ExpectedOffset != NoOffset && a.ExpectedOffset != l.nextOffset {
		conflict := problem.New(problem.OffsetConflict, "expected_offset is %d, but %s ends at %d; read what was written since, then try again",
			a.ExpectedOffset, l.name(), l.nextOffset)
		conflict.LogEndOffset = new(int64(l.stableOffset()))
		return Step{Answer: AfterQuorum}, conflict
	}
	if a.Key != nil {
		step, err := a.Key.judge(l)
		if err != nil {
			return step, err
		}
	}
	var receipt *engine.Receipt
	if id := &a.Idempotency; id.Given() {
		receipt = &engine.Receipt{Key: id.Key, Request: id.Request, Partitions: id.Partitions, ExpiresMs: nowMs + id.KeepMs}
	}
	result.Offset = l.add(&a.Share, receipt, nowMs)
	return Step{Answer: AfterBatch}, nil
}

// LookUp answers as an Append would for a repeat, and stores no records.
type LookUp struct {
	Idempotency Idempotency
	// Fence, unless it is 0, makes a miss final: first tries that were split among fewer partitions are refused from now on.
	Fence int
}

// RecordBytes implements Command.
func (*LookUp) RecordBytes() int { return 0 }

func (u *LookUp) check(l *Leader, probe *engine.Probe, nowMs int64) (Result, error) {
	return u.Idempotency.firstTry(l, probe, nowMs)
}

func (u *LookUp) decide(l *Leader, _ *Result, _ int64) (Step, error) {
	switch {
	case u.Fence == 0:
		return Step{Answer: AtOnce}, nil
	case u.Fence > l.fence:
		l.fence = u.Fence
		return Step{Answer: AfterOwnEntry, Entry: engine.EncodeFence(u.Fence)}, nil
	}
	return Step{Answer: AfterEarlierEntries}, nil
}
