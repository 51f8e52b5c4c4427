package replica

import (
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/meta"
)

func TestMemberChangesKeepAMajority(t *testing.T) {
	voter := func(id meta.ReplicaID, inSync bool) member { return member{id: id, voter: true, inSync: inSync} }
	learner := func(id meta.ReplicaID, inSync bool) member { return member{id: id, inSync: inSync} }
	const add, promote, remove = pb.ConfChangeAddLearnerNode, pb.ConfChangeAddNode, pb.ConfChangeRemoveNode
	// Replica 1 leads, and 4 is to replace 3.
	for name, c := range map[string]struct {
		others []member
		kind   pb.ConfChangeType
		id     meta.ReplicaID
	}{
		"the new one starts as a learner":   {[]member{voter(2, true), voter(3, true)}, add, 4},
		"nothing goes while it copies":      {[]member{voter(2, true), voter(3, false), learner(4, false)}, 0, 0},
		"a live one stays until it votes":   {[]member{voter(2, false), voter(3, true), learner(4, true)}, promote, 4},
		"a dead one goes before it votes":   {[]member{voter(2, true), voter(3, false), learner(4, true)}, remove, 3},
		"the old one goes last":             {[]member{voter(2, true), voter(3, true), voter(4, true)}, remove, 3},
		"not if it is part of the majority": {[]member{voter(2, false), voter(3, true), voter(4, false)}, 0, 0},
		"nor if it only lags":               {[]member{voter(2, false), voter(3, false), learner(4, true)}, 0, 0},
		"an unwanted learner goes at once":  {[]member{voter(2, true), voter(3, true), learner(5, true)}, remove, 5},
	} {
		if kind, id := nextMemberChange([]meta.ReplicaID{1, 2, 4}, append(c.others, voter(1, true)), 1); kind != c.kind || id != c.id {
			t.Errorf("%s: got %v of %d", name, kind, id)
		}
	}
}
