package groups

import (
	"context"
	"encoding/json"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

// The size of an answer about a group does not follow from the request. So a node first
// asks for sizes, then reserves the memory, and only then asks for the answer.

const (
	// rowBytes is the memory that one partition or member of a description takes, names aside.
	rowBytes = 256
	// answerCopies counts the forms of an answer between nodes: as built, as JSON, and as sent.
	answerCopies = 3
	// unknownSizeBytes is assumed of a group whose coordinator runs a release that gives no sizes.
	unknownSizeBytes = 1 << 20

	// maxPeerAnswerBytes bounds the memory of the answers that a node builds for others. A larger answer is built alone.
	maxPeerAnswerBytes = 64 << 20
	// peerAnswerPatience is how long a forwarded request waits for that memory.
	peerAnswerPatience = 2 * time.Second
)

// Listed is a group that exists.
type Listed struct {
	Name string
	// SizeBytes is about how much memory an answer about the group takes.
	SizeBytes int64
}

// listRequest asks a log for its groups. A release that knows neither field ignores them, and gives all its names.
type listRequest struct {
	// Sized asks for each Listed in full, and not for its name alone.
	Sized bool `json:",omitempty"`
	// Only, unless "", asks for one group, and for a size that covers its commit metadata too.
	Only string `json:",omitempty"`
}

// MarshalJSON writes a Listed that has no size as its name alone.
func (g Listed) MarshalJSON() ([]byte, error) {
	if g.SizeBytes == 0 {
		return json.Marshal(g.Name)
	}
	type fields Listed
	return json.Marshal(fields(g))
}

// UnmarshalJSON reads both forms.
func (g *Listed) UnmarshalJSON(b []byte) error {
	if b[0] == '"' {
		g.SizeBytes = unknownSizeBytes
		return json.Unmarshal(b, &g.Name)
	}
	type fields Listed
	return json.Unmarshal(b, (*fields)(g))
}

func (l *leader) list(ctx context.Context, q *listRequest) (*[]Listed, error) {
	var all []Listed
	if q.Only != "" {
		if size := l.commitsBytes(&q.Only); size > 0 {
			all = append(all, Listed{q.Only, size})
		}
		return &all, l.confirm(ctx, nil)
	}
	l.eachGroup(func(g *group) {
		listed := Listed{Name: g.name}
		if q.Sized {
			listed.SizeBytes = g.descriptionBytes()
		}
		all = append(all, listed)
	})
	return &all, l.confirm(ctx, nil)
}

// descriptionBytes estimates the memory of the group's description, without a look at each partition.
func (g *group) descriptionBytes() int64 {
	size := rowBytes + len(g.name)
	longestMember := 0
	for _, m := range g.members {
		size += rowBytes + len(m.name)
		longestMember = max(longestMember, len(m.name))
	}
	for _, m := range g.generation().Members {
		// An assignment names a partition in four bytes.
		size += (1 + len(m.Assignment)/4) * (rowBytes + len(m.ID))
	}
	for _, t := range g.topics {
		// A topic's name is in the partition's row, and in its owner's assignment.
		size += len(t.partitions) * (rowBytes + 2*len(t.name) + longestMember)
	}
	return int64(size) * answerCopies
}

func (l *leader) describeBytes(names *[]string) (size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range *names {
		if g := l.state.groups[name]; g != nil {
			size += g.descriptionBytes()
		}
	}
	return size
}

// commitsBytes covers the group's description or its commits. It is zero if there is no such group.
func (l *leader) commitsBytes(name *string) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.state.groups[*name]
	if g == nil {
		return 0
	}
	size := g.descriptionBytes()
	for _, t := range g.topics {
		size += int64(t.bytes()) * answerCopies
	}
	return size
}

// reservePeerAnswer waits for the memory to build another node's answer in.
func (cs *Coordinators) reservePeerAnswer(ctx context.Context, sizeBytes int64) (release func(), err error) {
	sizeBytes = min(sizeBytes, maxPeerAnswerBytes)
	ctx, cancel := context.WithTimeout(ctx, peerAnswerPatience)
	defer cancel()
	err = cs.peerAnswers.Acquire(ctx, sizeBytes)
	if err != nil {
		return nil, problem.New(problem.Overloaded, "the group's coordinator is busy describing groups for other nodes; try again shortly")
	}
	return func() { cs.peerAnswers.Release(sizeBytes) }, nil
}
