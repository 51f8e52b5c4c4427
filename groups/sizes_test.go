package groups

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

func TestListOfNamesAloneIsReadAndWritten(t *testing.T) {
	const names = `["a","b"]`
	var read []Listed
	err := json.Unmarshal([]byte(names), &read)
	if want := []Listed{{"a", unknownSizeBytes}, {"b", unknownSizeBytes}}; err != nil || !reflect.DeepEqual(read, want) {
		t.Errorf("read %v, %v", read, err)
	}
	written, err := json.Marshal([]Listed{{Name: "a"}, {Name: "b"}})
	if err != nil || string(written) != names {
		t.Errorf("wrote %s, %v", written, err)
	}
}

func TestDescribingManyGroupsReservesOneBatch(t *testing.T) {
	t.Parallel()
	const count = 100
	n := startNodes(t, 1)[0]
	n.createTopic(t, "wide", 256, 1)
	for i := range count {
		until(t, "the group is made", func() error {
			_, err := n.client().Poll(t.Context(), Poll{Group: fmt.Sprintf("g%03d", i), Member: "a", Topics: []string{"wide"}})
			return err
		})
	}
	listed, err := n.client().List(t.Context())
	if batches, _ := inBatches(listed); err != nil || len(batches) < 2 {
		t.Fatalf("%d batches, %v", len(batches), err)
	}
	var reserved int64
	c := NewClient(n.Node, Memory{ReserveAnswer: func(bytes int64) error {
		reserved += bytes
		return nil
	}})
	seen := 0
	err = c.DescribeEach(t.Context(), listed, func(g Group) error {
		text, _ := json.Marshal(g)
		if g.Name != fmt.Sprintf("g%03d", seen) || len(g.Partitions) != 256 || int64(len(text))*answerCopies > listed[seen].SizeBytes {
			t.Fatalf("group %d is %s, of %d partitions and %d bytes, and was listed as %+v", seen, g.Name, len(g.Partitions), len(text), listed[seen])
		}
		seen++
		return nil
	})
	if err != nil || seen != count || reserved == 0 || reserved > describeBatchBytes {
		t.Errorf("%d groups in %d bytes, %v", seen, reserved, err)
	}

	full := func(int64) error { return problem.New(problem.Overloaded, "no memory") }
	c = NewClient(n.Node, Memory{ReserveRequest: full, ReserveAnswer: full})
	large := &cursor{group: "g000", member: "a"}
	for i := range 20 * meta.MaxPartitions {
		large.parts = append(large.parts, cursorPart{topic: meta.TopicID(fmt.Sprint(i / meta.MaxPartitions)), index: i % meta.MaxPartitions})
	}
	_, describeErr := c.Describe(t.Context(), "g000")
	_, commitsErr := c.Commits(t.Context(), "g000")
	_, cursorErr := c.Heartbeat(t.Context(), "g000", "a", large.String())
	for _, err := range []error{describeErr, commitsErr, cursorErr} {
		if !problem.Is(err, problem.Overloaded) {
			t.Errorf("with no memory: %v", err)
		}
	}
}
