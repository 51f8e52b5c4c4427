package broker

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"
)

// ProducerID names an idempotent producer. From the top it holds the millisecond in which it was issued, the
// node that issued it, and a count. So it needs no stored counter, which a restore would set back.
type ProducerID int64

const noProducer ProducerID = -1

const (
	producerCountBits = 12
	producerNodeBits  = 10
	// producerEpochMs, the start of 2020, lets the 41 bits of time last until 2089.
	producerEpochMs = 1_577_836_800_000
)

func (id ProducerID) issuedAtMs() int64 {
	return int64(id)>>(producerNodeBits+producerCountBits) + producerEpochMs
}

// hashed gives each token producers of its own. The hash is stored, so how it is made can never change.
func (id ProducerID) hashed(p Principal) [16]byte {
	// No token's name starts with this byte, so no Idempotency-Key gives the same text.
	text := append(make([]byte, 0, 64), 0xff)
	text = binary.BigEndian.AppendUint64(text, uint64(id))
	text = append(text, p.tokenName()...)
	sum := sha256.Sum256(text)
	return [16]byte(sum[:])
}

// producerIDs issues one node's. It is safe for concurrent use.
type producerIDs struct {
	mu sync.Mutex
	// last is the time and the count of the last one. It only rises.
	last int64
}

func (ids *producerIDs) next(node int64, now time.Time) ProducerID {
	const countMask, nodeMask, timeMask = 1<<producerCountBits - 1, 1<<producerNodeBits - 1, 1<<41 - 1
	// The count starts at random, in case a restart has set the clock back.
	fresh := max(now.UnixMilli()-producerEpochMs, 0)<<producerCountBits | rand.Int64N(countMask)
	ids.mu.Lock()
	defer ids.mu.Unlock()
	ids.last = max(ids.last+1, fresh)
	ms := ids.last >> producerCountBits & timeMask
	return ProducerID((ms<<producerNodeBits|node&nodeMask)<<producerCountBits | ids.last&countMask)
}

// NewProducerID needs any token, and a node that has joined its cluster.
func (c *Call) NewProducerID() (ProducerID, error) {
	layout, err := c.Layout()
	if err != nil {
		return noProducer, err
	}
	return c.broker.producerIDs.next(int64(layout.Self), time.Now()), nil
}
