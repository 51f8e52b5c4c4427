package txn

import "github.com/brocklog/brock/cluster/meta"

// Producer is one holder of a transactional id. A successor has a later epoch, or another ID.
type Producer struct {
	ID    int64
	Epoch int16
}

// NoProducer is what a client says that has not held the id before.
var NoProducer = Producer{-1, -1}

// Participant is a consumer group, if Group is set, or else a partition.
type Participant struct {
	Topic     meta.TopicID
	Partition int
	Group     string
}

// Verb is what a step tells its participants. The numbers are stored.
type Verb int

// The verbs.
const (
	Open Verb = iota + 1
	Commit
	Abort
	// AbortAndFence also says that the producer's epoch is over.
	AbortAndFence
)

// Transaction names one transaction.
type Transaction struct {
	// ID is the transactional id.
	ID       string
	Producer Producer
	// Began is the index of its first entry, and BeganMs is that entry's time.
	Began   uint64
	BeganMs int64
}

// Step is what the entry at Index has to tell participants. It never changes, so any goroutine may read it.
type Step struct {
	Transaction
	Index        uint64
	Verb         Verb
	Participants []Participant
}

// sizeBytes is about the memory that the step takes.
func (s *Step) sizeBytes() int {
	const stepBytes, participantBytes = 128, 128
	n := stepBytes + len(s.ID)
	for _, p := range s.Participants {
		n += participantBytes + len(p.Group)
	}
	return n
}
