package history

import (
	"fmt"
	"sync"
	"time"
)

// Outcome is what a client knows of an operation.
type Outcome string

const (
	Done    Outcome = "done"
	Failed  Outcome = "failed"  // it must never take effect
	Unknown Outcome = "unknown" // it may take effect, at any later time
)

// Span is when an operation was called and when it returned, counted from the start of the run.
type Span struct{ Call, Return time.Duration }

// Policy says which records a topic may lose.
type Policy string

const (
	Kept      Policy = "kept"
	Trimmed   Policy = "trimmed"
	Compacted Policy = "compacted"
)

// Copies is the number of replicas that each partition of a run has, given enough nodes.
const Copies = 3

// Partition names one log.
type Partition struct {
	Topic string
	Index int
}

// Position is the place of one record.
type Position struct {
	Partition Partition
	Offset    int64
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Index) }
func (p Position) String() string  { return fmt.Sprintf("%s@%d", p.Partition, p.Offset) }

// Content is a record apart from its place. No two records of a run share an ID.
type Content struct {
	ID, Key   string
	Digest    uint64 // of the value
	Tombstone bool   `json:",omitempty"`
	Source    string `json:",omitempty"` // for the pipeline's output, the ID of its input
}

// Record is a record as the server reported it.
type Record struct {
	At Position
	Content
}

// Write is one produce or transaction, with all its retries.
type Write struct {
	Span
	Outcome     Outcome
	Sent        []Content
	Placed      []Position // one for each of Sent, if the answer gave them
	Transaction bool       `json:",omitempty"`
}

// Read is one answered fetch from a partition.
type Read struct {
	Span
	From      Position
	Next, End int64
	Records   []Record
}

// Delivery is one answered poll.
type Delivery struct {
	Span
	Group   string
	Records []Record
}

// Commit is a committed offset that the server reported.
type Commit struct {
	Span
	Group string
	At    Position
}

// Log is the whole of a partition.
type Log struct {
	Partition  Partition
	Start, End int64
	Records    []Record
}

// Violation is one broken promise. Rule is the same for all violations of a kind.
type Violation struct{ Rule, Detail string }

func (v Violation) String() string { return v.Rule + ": " + v.Detail }

// History is everything recorded in a run. While clients run, change it only through Add.
type History struct {
	mu sync.Mutex

	Policies      map[string]Policy
	Input, Output string // the pipeline's topics; every group reads Input

	Writes     []Write
	Reads      []Read
	Deliveries []Delivery
	Commits    []Commit
	Appends    []Append
	KeyAppends []KeyAppend
	Marks      []Mark
	Leases     []Lease
	Relayed    []string    // the IDs of outputs whose Kafka transaction was acknowledged as committed
	Erased     []string    // the keys whose erasure was acknowledged
	Seen       []Violation // what a client or the runner could tell at once

	Queues  []Queue
	Letters []Letter // read after the faults

	CaughtUp bool             // the groups had reached the end of Input; if not, Seen says why
	Final    []Log            // read through the cluster after the faults
	Replicas map[string][]Log // read from each node's own directory
}

// Add appends an item to one of h's lists, safely for concurrent clients.
func Add[T any](h *History, list *[]T, item T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*list = append(*list, item)
}

// Report notes a violation that needs no analysis.
func (h *History) Report(rule, format string, args ...any) {
	Add(h, &h.Seen, Violation{rule, fmt.Sprintf(format, args...)})
}

// Tally counts what a run got done.
type Tally struct {
	Writes map[Outcome]int
	// Records and Transactions were acknowledged.
	Records, Transactions, Reads int
}

// Tally counts the history so far.
func (h *History) Tally() Tally {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := Tally{Writes: map[Outcome]int{}, Reads: len(h.Reads)}
	for _, w := range h.Writes {
		t.Writes[w.Outcome]++
		if w.Outcome != Done {
			continue
		}
		t.Records += len(w.Sent)
		if w.Transaction {
			t.Transactions++
		}
	}
	return t
}

// Empty reports whether too little succeeded for the run to show anything.
func (t Tally) Empty() bool { return t.Records == 0 || t.Transactions == 0 || t.Reads == 0 }
