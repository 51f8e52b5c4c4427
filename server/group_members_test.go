package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/brocklog/brock/server/api"
)

const andCommit = `"commit":true`

func TestGroupPolls(t *testing.T) {
	inGroupScenes(t, 2, map[string]func(*testing.T, groupScene){
		"a_cursor_goes_on_and_commits_only_when_asked": func(t *testing.T, g groupScene) {
			g.fill(3, 0)
			a := g.member("a").poll(`"limit":2`).got("0@0 0@1").holds(2)
			a.copy().poll().got("0@2")
			a.poll().got("0@2")
			g.commitsAre("")
			a.poll(andCommit).got("")
			g.commitsAre("0@3 1@0")
			g.fill(1, 1)
			a.poll(`"encoding":"base64"`).got("1@0")
			if a.last.Records[0].ValueBase64 == nil {
				t.Error("the value is not in base64")
			}
			g.member("a").poll().got("1@0").holds(2)
		},
		"groups_are_independent": func(t *testing.T, g groupScene) {
			g.fill(1, 0, 1)
			other := g
			other.group += "-other"
			g.member("a").poll().got("0@0 1@0").commit().is(200)
			other.member("a").poll().got("0@0 1@0")
		},
		"from_is_fixed_at_the_first_subscription": func(t *testing.T, g groupScene) {
			g.fill(2, 0, 1)
			g.post(g.group+"/commits", "{"+g.offset(1, 1)+"}").is(200)
			g.member("a").poll(`"from":"latest"`).got("1@1").leave()
			g.fill(1, 0)
			g.member("b").poll(`"from":"latest"`).got("0@2 1@1")
		},
		"added_partitions_are_read_from_their_start": func(t *testing.T, g groupScene) {
			a := g.member("a").poll(`"from":"latest"`)
			waiting := a.longPoll()
			g.do(http.MethodPatch, g.topic, `{"partitions":3}`).is(200)
			g.fill(1, 2)
			a.take(waiting).got("2@0").holds(3)
		},
		"retention_is_reported": func(t *testing.T, g groupScene) {
			g.fill(5, 0)
			a := g.member("a").poll(`"limit":2`)
			g.do(http.MethodDelete, g.topic+"/partitions/0/records?before=4", "").is(200)
			if lag := g.describe().Lag; lag != 1 {
				t.Errorf("the lag is %d", lag)
			}
			a.poll().got("0@4")
			if want := (api.SkippedRange{Topic: g.name, FromOffset: 2, ToOffset: 4}); len(a.last.Skipped) != 1 || a.last.Skipped[0] != want {
				t.Errorf("skipped is %+v", a.last.Skipped)
			}
		},
		"a_new_cursor_fences_the_old_once_it_is_used": func(t *testing.T, g groupScene) {
			g.fill(1, 0)
			old := g.member("a").poll()
			old.commit().is(200)
			successor := g.member("a").poll(`"wait":"20ms"`).got("").holds(2)
			old.heartbeat().is(200)
			waiting := old.longPoll()
			successor.heartbeat().is(200)
			for _, r := range []reply{<-waiting, old.try(), old.commit(), old.heartbeat()} {
				r.fails(409, "member_replaced")
			}
			old.leave()
			successor.poll().holds(2).leave()
			old.try().fails(409, "member_expired")
			g.member("a").poll()
			old.try().fails(409, "member_replaced")
		},
		"a_silent_member_expires_and_a_waiting_one_does_not": func(t *testing.T, g groupScene) {
			g.fill(1, 0, 1)
			a := g.member("a").poll()
			a.commit().is(200)
			g.fill(1, 0, 1)
			a.poll().got("0@1 1@1")
			b := g.member("b").poll().holds(0)
			waiting := b.longPoll(`"session_timeout":"3s"`)
			a.copy().post(a.path+"/poll", fmt.Sprintf(`{"topics":[%q],"session_timeout":"4s"}`, g.name)).is(200)
			b.take(waiting).got("0@1 1@1").holds(2)
			for _, r := range []reply{a.try(), a.commit(), a.heartbeat()} {
				r.fails(409, "member_expired")
			}
		},
		"everything_works_during_a_long_poll": func(t *testing.T, g groupScene) {
			a := g.member("a").poll()
			waiting := a.longPoll()
			a.heartbeat().is(200, `"partition":1`)
			a.commit().is(200)
			a.copy().poll().got("")
			g.fill(1, 1)
			waiting = a.take(waiting).got("1@0").longPoll(andCommit)
			g.commitsAre("0@0 1@1")
			a.leave()
			(<-waiting).fails(409, "member_expired")
			a.leave()
		},
		"a_deleted_topic_takes_its_commits_along": func(t *testing.T, g groupScene) {
			g.fill(2, 0)
			a := g.member("a").poll()
			waiting := a.longPoll(andCommit)
			g.do(http.MethodDelete, g.topic, "").is(204)
			(<-waiting).fails(404, "topic_not_found")
			g.createTopic(g.name, `{}`)
			g.fill(1, 0)
			a.commit().fails(409, "fenced")
			g.commitsAre("")
			a.poll().got("0@0").holds(1)
		},
		"bad_requests_change_nothing": func(t *testing.T, g groupScene) {
			other := g
			other.group += "-other"
			foreign := other.member("a").poll().last.Cursor
			topicCursor := parsed[api.TopicPage](g.get(g.topic + "/records")).Cursor
			a := g.member("a")
			for field, hint := range map[string]string{
				`"cursor":"nonsense"`: "cursor", `"cursor":"` + foreign + `"`: "belongs to group", `"cursor":"` + topicCursor + `"`: "cursor",
				`"session_timeout":"999ms"`: "1s to 1h", `"session_timeout":"61m"`: "1s to 1h", `"processing_timeout":"0"`: "processing_timeout",
				`"wait":"6m"`: "5m", `"from":"soon"`: "from", `"limit":0`: "limit", `"comit":true`: "comit",
			} {
				a.try(field).fails(400, "invalid_request", hint)
			}
			g.post(a.path+"/poll", `{"topics":[]}`).fails(400, "invalid_request", "topics")
			g.post(a.path+"/poll", fmt.Sprintf(`{"topics":[%q,"missing"]}`, g.name)).fails(404, "topic_not_found")
			g.member("a%20b").try().fails(400, "invalid_request", "member name")
			other.member("b").try(`"cursor":"`+foreign+`"`).fails(400, "invalid_request", "belongs to member")
			g.get(g.group).fails(404, "group_not_found")
		},
	})
}

func TestGroupRebalances(t *testing.T) {
	inGroupScenes(t, 6, map[string]func(*testing.T, groupScene){
		"idle_members_share_at_once": func(t *testing.T, g groupScene) {
			members := []*groupMember{g.member("a").poll().holds(6), g.member("b").poll().holds(3), g.member("c").poll().holds(2)}
			for _, m := range members {
				m.poll().holds(2)
			}
			for _, name := range []string{"d", "e", "f"} {
				g.member(name).poll().holds(1)
			}
			g.member("g").poll().holds(0)
			if state := g.describe().State; state != "stable" {
				t.Errorf("the group is %s", state)
			}
		},
		"a_move_waits_for_the_commit_and_the_rest_goes_on": func(t *testing.T, g groupScene) {
			g.fill(1, 0, 3, 4, 5)
			a := g.member("a").poll()
			b := g.member("b").poll().holds(0)
			g.get(g.group).is(200, `"state":"rebalancing"`)
			g.fill(1, 0, 5)
			a.poll().got("0@1").holds(3)
			waiting := b.longPoll()
			a.commit().is(200)
			b.take(waiting).got("5@1").holds(3)
			a.poll(andCommit).got("").holds(3)
		},
		"a_lost_answer_does_not_hold_a_move_up": func(t *testing.T, g groupScene) {
			a := g.member("a").poll()
			g.fill(1, 3, 4, 5)
			a.copy().poll().got("3@0 4@0 5@0")
			b := g.member("b").poll().holds(0)
			a.poll(`"wait":"50s"`).got("").holds(3).heartbeat().is(200)
			b.poll().got("3@0 4@0 5@0")
		},
		"a_slow_owner_loses_the_partition_and_is_fenced": func(t *testing.T, g groupScene) {
			g.fill(1, 0, 5)
			a := g.member("a").poll(`"processing_timeout":"100ms"`)
			g.member("b").poll(`"wait":"50s"`).got("5@0")
			a.commit().fails(409, "fenced", "/5")
			a.try(andCommit).fails(409, "fenced")
			g.commitsAre("")
			a.commit(g.offset(0, 1)).is(200)
			a.poll(`"limit":9`).holds(3).commit().is(200)
		},
		"subscriptions_may_differ": func(t *testing.T, g groupScene) {
			g.createTopic("second", `{"partitions":4}`)
			both := fmt.Sprintf(`{"topics":["second",%q,"second"]}`, g.name)
			g.post(g.member("a").path+"/poll", both).is(200, `"second"`)
			g.member("b").poll().holds(5)
		},
	})
}

func TestGroupsOutliveARestart(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		g := newGroupScene(s, "orders", 2)
		g.fill(1, 0, 1)
		a := g.member("a").poll()
		a.commit().is(200)
		s.restart()
		g.commitsAre("0@1 1@1")
		g.member("b").poll().holds(1)
		g.fill(1, 0, 1)
		a.poll(andCommit).got("0@1")
	})
}

// Each node is stopped in turn, so one of them is the group's coordinator.
func TestGroupsOutliveAFailover(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3)
	g := newGroupScene(s, "orders", 1)
	a := g.member("a").poll()
	for i, node := range s.nodes {
		g.site = s.at((i + 1) % 3)
		a.site = g.site
		g.fill(1, 0)
		a.poll().got(fmt.Sprintf("0@%d", i)).commit().is(200)
		node.stop(t)
		eventually(t, "the group is served again", func() bool { return a.try().status == 200 })
		g.commitsAre(fmt.Sprintf("0@%d", i+1))
		node.start(t, "127.0.0.1:0")
		s.awaitReady()
	}
}
