package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/brocklog/brock/server/api"
)

func TestGroupsAreListedWhileAPartitionHasNoLeader(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3)
	whole := newGroupScene(s, "whole", 1)
	hit := groupScene{s, "hit", s.createTopic("hit", `{"partitions":3,"replication_factor":1}`), "/v1/groups/hit"}
	whole.fill(2, 0)
	hit.fill(2, 0, 1, 2)
	whole.member("a").poll()
	hit.member("a").poll()

	s.nodes[2].stop(t)
	s = s.at(0)
	var list []api.Group
	eventually(t, "both groups are listed, and only one partition is marked", func() bool {
		r := s.get("/v1/groups")
		if r.status != http.StatusOK {
			return false
		}
		list = parsed[api.GroupList](r).Groups
		return strings.Count(r.body, `"unavailable":true`) == 1
	})
	if len(list) != 2 || list[0].Lag != 4 || orZero(list[0].UnavailablePartitions) != 1 || list[1].Lag != 2 || list[1].UnavailablePartitions != nil {
		t.Errorf("the list is %+v", list)
	}
	s.get("/v1/groups/hit").fails(503, "unavailable", "partial=true")
	s.get("/v1/groups/hit?partial=true").is(200, `"lag":4`, `"unavailable":true`, `"unavailable_partitions":1`)
}
