package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/server/api"
)

func TestGroupCommits(t *testing.T) {
	inGroupScenes(t, 2, map[string]func(*testing.T, groupScene){
		"with_a_cursor": func(t *testing.T, g groupScene) {
			g.fill(5, 0)
			a := g.member("a").poll(`"limit":1`)
			first := a.copy()
			a.poll(`"limit":2`).commit(g.offset(0, 2)).is(200, `"offset":2`)
			a.commit(g.offset(0, 1)).is(200, `"offset":2`)
			a.commit(`"offsets":[]`).is(200, `"offsets":[]`)
			a.commit(fmt.Sprintf(`"offsets":[{"topic":%q,"partition":1,"offset":0},{"topic":%[1]q,"partition":0,"offset":4}]`, g.name)).fails(409, "fenced", "beyond")
			g.commitsAre("0@2")
			first.commit().is(200, `"offset":2`)
			g.member("none").commit(g.offset(0, 3)).fails(409, "group_active")
		},
		"without_joining": func(t *testing.T, g groupScene) {
			g.fill(3, 0)
			alone := g.member("none")
			noted := func(metadata string) string {
				return strings.Replace(g.offset(0, 2), "}", fmt.Sprintf(`,"metadata":%q}`, metadata), 1)
			}
			if p := alone.commit(g.offset(0, 4)).fails(416, "offset_out_of_range"); *p.LogEndOffset != 3 {
				t.Errorf("the end is given as %d", *p.LogEndOffset)
			}
			alone.commit(g.offset(2, 0)).fails(404, "partition_not_found")
			alone.commit(g.offset(0, -1)).fails(400, "invalid_request", "offsets[0]")
			alone.commit(noted(strings.Repeat("x", 4097))).fails(413, "too_large", "4 KiB")
			alone.commit().fails(400, "invalid_request")
			g.get(g.group+"/commits").fails(404, "group_not_found")

			alone.commit(noted("<note>")).is(200)
			alone.commit(g.offset(0, 1)).fails(409, "commit_behind", "reset")
			g.get(g.group+"/commits?topic="+g.name).is(200, `"metadata":"<note>"`)
			g.get(g.group+"/commits?topic=missing").fails(404, "topic_not_found")
			g.member("a").poll().got("0@2")
		},
		"reset": func(t *testing.T, g groupScene) {
			g.post(g.topic+"/partitions/0/records", `{"records":[{"value":1,"timestamp":"2026-01-01"},{"value":2,"timestamp":"2026-02-01"}]}`).is(200)
			reset := func(fields string) reply {
				return g.post(g.group+"/reset", fmt.Sprintf(`{"topic":%q,%s}`, g.name, fields))
			}
			reset(`"to":"latest","dry_run":true`).is(200, `"offset":2`)
			g.get(g.group).fails(404, "group_not_found")
			a := g.member("a").poll()
			waiting := a.longPoll(andCommit)
			old := a.copy()
			reset(`"to":"2026-01-15"`).is(200, `"offset":1`)
			a.take(waiting).got("0@1")
			old.commit().fails(409, "fenced")
			g.commitsAre("0@1 1@0")
			reset(`"to":"earliest"`).is(200)
			a.poll().got("0@0 0@1")
			g.post(g.group+"/reset", "{"+g.offset(0, 2)+"}").is(200)
			a.poll(andCommit).got("")
			g.post(g.group+"/reset", "{"+g.offset(0, 3)+"}").fails(416, "offset_out_of_range")
			reset(g.offset(0, 0)).fails(400, "invalid_request", "either")
			g.commitsAre("0@2 1@0")
		},
		"describe_and_delete": func(t *testing.T, g groupScene) {
			g.fill(3, 0)
			a := g.member("a").poll(`"limit":1`)
			a.commit(g.offset(0, 1)).is(200)
			var d api.Group
			eventually(t, "the lag has an age", func() bool { d = g.describe(); return d.Partitions[0].LagSeconds > 0 })
			behind, idle := d.Partitions[0], d.Partitions[1]
			if d.Lag != 2 || len(d.Members[0].Assignment) != 2 || *behind.Member != "a" || *behind.CommittedOffset != 1 ||
				behind.LogEndOffset != 3 || idle.CommittedOffset != nil || idle.LagSeconds != 0 {
				t.Errorf("got %s", g.get(g.group).body)
			}
			g.do(http.MethodDelete, g.group, "").fails(409, "group_active")
			a.leave()
			g.get(g.group).is(200, `"state":"empty"`, `"members":[]`)
			g.do(http.MethodDelete, g.group, "").is(204)
			g.do(http.MethodDelete, g.group, "").fails(404, "group_not_found")
			a.commit().fails(409, "member_expired")
			g.member("a").poll().got("0@0 0@1 0@2")
		},
		"list": func(t *testing.T, g groupScene) {
			for _, name := range []string{"zz3", "zz1", "zz4", "zz2"} {
				g.post("/v1/groups/"+name+"/commits", "{"+g.offset(0, 0)+"}").is(200)
			}
			page := parsed[api.GroupList](g.get("/v1/groups?after=zz1&limit=2"))
			if len(page.Groups) != 2 || page.Groups[0].Name != "zz2" || page.Groups[1].Name != "zz3" || !page.HasMore {
				t.Errorf("got %+v", page)
			}
			g.get("/v1/groups?after=zz4").is(200, `"groups":[]`, `"has_more":false`)
		},
	})
}

func TestGroupBoundsAndStats(t *testing.T) {
	t.Parallel()
	coordinators := groups.New(groups.Config{MaxGroups: 1, MaxMembers: 2})
	s := startSite(t, 1, func(_ *settings, n *cluster.Config) { n.Groups = coordinators.Service })
	g := newGroupScene(s, "orders", 1)
	g.fill(3, 0)
	a := g.member("a").poll()
	g.member("b").poll()
	g.member("c").try().fails(429, "overloaded", "--max-members")
	g.post("/v1/groups/second/commits", "{"+g.offset(0, 0)+"}").fails(429, "overloaded", "--max-groups")
	if stats := coordinators.Stats(t.Context()); len(stats) != 1 || stats[0].Members != 2 || stats[0].Lag["orders"] != 3 || stats[0].Rebalances != 2 {
		t.Errorf("got %+v", stats)
	}
	a.leave()
	g.member("c").poll()
}
