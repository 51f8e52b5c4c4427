package queues

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/queues/rules"
)

// A receipt is a ref, a delivery, the queue's life and a checksum, in URL-safe base64.
const (
	receiptBodyBytes = 8 + 2 + 4
	receiptBytes     = receiptBodyBytes + 4
	receiptLength    = receiptBytes / 3 * 4
)

// receipts writes and reads one queue's receipts.
type receipts struct {
	name string
	// seed starts each checksum with the queue's name, so that another queue's receipt fails it.
	seed uint32
	// life tells the queue from a deleted one of its name, and from itself before a restore, whose offsets may be given out again.
	life uint32
}

func newReceipts(name, queueID, clusterID string) receipts {
	return receipts{name: name, seed: crc32.ChecksumIEEE([]byte(name)), life: crc32.ChecksumIEEE([]byte(queueID + clusterID))}
}

func (r receipts) format(ref rules.Ref, delivery rules.Delivery) string {
	b := make([]byte, 0, receiptBytes)
	b = binary.BigEndian.AppendUint64(b, uint64(ref))
	b = binary.BigEndian.AppendUint16(b, uint16(delivery))
	b = binary.BigEndian.AppendUint32(b, r.life)
	b = binary.BigEndian.AppendUint32(b, crc32.Update(r.seed, crc32.IEEETable, b))
	return base64.RawURLEncoding.EncodeToString(b)
}

// ops returns a copy of model for each receipt of this life, and for each op the place of its receipt.
func (r receipts) ops(texts []string, model rules.Op) (ops []rules.Op, places []int, err error) {
	ops = make([]rules.Op, 0, len(texts))
	places = make([]int, 0, len(texts))
	b := make([]byte, receiptBytes)
	for i, text := range texts {
		valid := r.decode(b, text)
		if !valid {
			return nil, nil, problem.Invalid("%.100q is not a receipt of queue %s; send each one whole, to the queue that gave it", text, r.name)
		}
		if binary.BigEndian.Uint32(b[10:]) != r.life {
			continue
		}
		model.Ref = rules.Ref(binary.BigEndian.Uint64(b))
		model.Delivery = rules.Delivery(binary.BigEndian.Uint16(b[8:]))
		ops = append(ops, model)
		places = append(places, i)
	}
	return ops, places, nil
}

func (r receipts) decode(into []byte, text string) (valid bool) {
	if len(text) != receiptLength {
		return false
	}
	n, err := base64.RawURLEncoding.Decode(into, []byte(text))
	sum := crc32.Update(r.seed, crc32.IEEETable, into[:receiptBodyBytes])
	return err == nil && n == receiptBytes && binary.BigEndian.Uint32(into[receiptBodyBytes:]) == sum
}

// staleAmong returns the receipts that had no op, or whose op was stale.
func staleAmong(texts []string, places []int, outcomes []rules.Outcome) (stale []string) {
	next := 0
	for i, text := range texts {
		counted := false
		if next < len(places) && places[next] == i {
			counted = outcomes[next].Effect != rules.Stale
			next++
		}
		if !counted {
			stale = append(stale, text)
		}
	}
	return stale
}
