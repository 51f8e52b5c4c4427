package partition

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

const (
	// ProducerMemory is how long a partition remembers a producer's batch.
	ProducerMemory = 24 * time.Hour
	// rememberedBatches is the most that a producer may have in flight.
	rememberedBatches = 5
	// maxCachedProducers bounds a leader's cache. The receipts hold the rest.
	maxCachedProducers = 1024
)

// The refusals of a SequencedAppend.
var (
	ErrOutOfSequence = errors.New("the batch is out of sequence")
	ErrStaleEpoch    = errors.New("the producer has written under a later epoch")
)

// Sequence is a batch's place among those that one producer sends to one partition.
type Sequence struct {
	Epoch int16
	// First numbers the batch's first record. The numbers start at 0 in each epoch, and go on at 0 after math.MaxInt32.
	First int32
}

// SequencedAppend stores a share if it is its producer's next, and answers a repeat with the first try's offset.
type SequencedAppend struct {
	Share    Share
	Producer engine.Hash
	Sequence Sequence
	// MayBeForgotten says that the producer and the partition are both older than ProducerMemory.
	// An unknown producer may then have written before, so it is taken at any sequence.
	MayBeForgotten bool
	// Transactional is nil unless the batch is part of a transaction.
	Transactional *Transactional
}

// RecordBytes implements Command.
func (a *SequencedAppend) RecordBytes() int { return len(a.Share.Run.Data) }

func (a *SequencedAppend) check(l *Leader, probe *engine.Probe, nowMs int64) (Result, error) {
	p, err := l.loadProducer(a.Producer, probe, nowMs)
	if err != nil {
		return Result{}, err
	}
	if p.newest().Epoch != a.Sequence.Epoch {
		return Result{}, nil
	}
	for _, b := range p.batches {
		if b.Sequence == a.Sequence && b.count == a.Share.Run.Count {
			return Result{Offset: b.offset, Duplicate: true}, nil
		}
	}
	return Result{}, nil
}

func (a *SequencedAppend) decide(l *Leader, result *Result, nowMs int64) (Step, error) {
	if result.Duplicate {
		return Step{Answer: AfterEarlierEntries}, nil
	}
	transaction, err := a.findTransaction(l, nowMs)
	if err != nil {
		// A deposed leader may not know that the transaction has been opened.
		return Step{Answer: AfterQuorum}, err
	}
	p := l.producers[a.Producer]
	// A deposed leader may lack the batch before, and a false refusal tells the client that records were lost.
	if err := a.checkFollows(p.newest(), l.nextOffset == 0); err != nil {
		return Step{Answer: AfterQuorum}, err
	}
	p.newestSlot = (p.newestSlot + 1) % rememberedBatches
	batch := p.newest()
	*batch = sequencedBatch{Sequence: a.Sequence, count: a.Share.Run.Count, offset: l.nextOffset}
	receipt := engine.Receipt{Key: slotKey(a.Producer, p.newestSlot), Request: batch.pack(), ExpiresMs: nowMs + ProducerMemory.Milliseconds()}
	result.Offset = l.add(&a.Share, &receipt, nowMs)
	if transaction != nil {
		l.addSpan(transaction, result.Offset)
	}
	return Step{Answer: AfterBatch}, nil
}

func (a *SequencedAppend) checkFollows(last *sequencedBatch, logIsEmpty bool) error {
	var expected int32
	switch {
	case last.count == 0 && a.MayBeForgotten && !logIsEmpty:
		return nil
	case last.count == 0, a.Sequence.Epoch > last.Epoch:
		expected = 0
	case a.Sequence.Epoch < last.Epoch:
		return ErrStaleEpoch
	default:
		expected = int32((int64(last.First) + int64(last.count)) % (math.MaxInt32 + 1))
	}
	if a.Sequence.First != expected {
		return fmt.Errorf("%w: it begins at %d, and %d is next", ErrOutOfSequence, a.Sequence.First, expected)
	}
	return nil
}

// producer is a ring of one producer's last batches. Each slot is stored as a receipt under a key of its own, which the
// slot's next batch replaces. So the ring survives what receipts survive: failover, compaction, copies and backups.
type producer struct {
	batches    [rememberedBatches]sequencedBatch
	newestSlot int
}

func (p *producer) newest() *sequencedBatch { return &p.batches[p.newestSlot] }

// sequencedBatch has a count of 0 in a slot that is empty.
type sequencedBatch struct {
	Sequence
	count  int
	offset record.Offset
}

func slotKey(producer engine.Hash, slot int) engine.Hash {
	producer[len(producer)-1] ^= byte(slot)
	return producer
}

// pack returns what a receipt holds in the place of a request's hash.
func (b *sequencedBatch) pack() (packed engine.Hash) {
	binary.LittleEndian.PutUint16(packed[0:], uint16(b.Epoch))
	binary.LittleEndian.PutUint32(packed[2:], uint32(b.First))
	binary.LittleEndian.PutUint32(packed[6:], uint32(b.count))
	return packed
}

func unpackBatch(r *engine.Receipt) sequencedBatch {
	packed := r.Request[:]
	return sequencedBatch{
		Sequence: Sequence{Epoch: int16(binary.LittleEndian.Uint16(packed[0:])), First: int32(binary.LittleEndian.Uint32(packed[2:]))},
		count:    int(binary.LittleEndian.Uint32(packed[6:])),
		offset:   r.First,
	}
}

// loadProducer returns the producer's ring, which stays in the cache at least until the next command.
func (l *Leader) loadProducer(id engine.Hash, probe *engine.Probe, nowMs int64) (*producer, error) {
	if cached := l.producers[id]; cached != nil {
		return cached, nil
	}
	p := new(producer)
	for slot := range p.batches {
		receipt, found, err := l.findReceipt(engine.Receipt{Key: slotKey(id, slot)}, probe, nowMs)
		if err != nil {
			return nil, err
		}
		if !found {
			continue
		}
		p.batches[slot] = unpackBatch(&receipt)
		if p.newest().count == 0 || receipt.First > p.newest().offset {
			p.newestSlot = slot
		}
	}
	if l.producers == nil || len(l.producers) >= maxCachedProducers {
		l.producers = map[engine.Hash]*producer{}
	}
	l.producers[id] = p
	return p, nil
}
