package chaos

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/workload"
)

// anyNode sends each step to another node, with no retries and no pauses.
func (s *scene) anyNode() {
	nodes := s.Nodes()
	for round := range 30 {
		a, b, c := nodes[round%3], nodes[(round+1)%3], nodes[(round+2)%3]
		key := fmt.Sprint("life-", round)
		s.ok(a, topicRequest(http.MethodPut, "t", workload.Object{"partitions": 3}))
		joined := s.ok(a, poll("t", ""))
		placed := s.ok(b, produce("t", key, "v")).Records[0]
		s.require(placed.Offset == 0 && len(joined.Records) == 0, "life %d of a topic did not begin empty", round)
		polled := s.ok(b, poll("t", joined.Cursor))
		s.require(len(polled.Records) == 1 && polled.Records[0].Key == key, "life %d: polled %+v", round, polled.Records)
		s.ok(c, commit(polled.Cursor))
		commits := s.ok(a, workload.Get("/v1/groups/readers/commits")).Offsets
		s.require(slices.ContainsFunc(commits, func(r workload.Record) bool { return r.Partition == placed.Partition && r.Offset == 1 }),
			"life %d: the commits are %+v", round, commits)
		s.ok(c, topicRequest(http.MethodDelete, "t", nil))
		s.refused(b, produce("t", key, "v"), "topic_not_found")
	}
	s.report("30 lives of one topic name, each created, written, polled, committed and deleted across three nodes")
}

// refusalLimit is the promised 5 s.
const refusalLimit = 5 * time.Second

// requireUnavailable sends the requests at once, and requires a retriable 503 for each, in time.
func (s *scene) requireUnavailable(n *rig.Node, requests ...workload.Request) (slowest time.Duration) {
	began, answers := time.Now(), make(chan error, len(requests))
	for _, r := range requests {
		go func() {
			var err error
			if a, _ := s.on(n, r); a.Status != http.StatusServiceUnavailable || !a.Retriable {
				err = fmt.Errorf("%s %s on %s, with no majority: %d %s %s", r.Method, r.Path, n, a.Status, a.Code, a.Detail)
			}
			answers <- err
		}()
	}
	for range requests {
		s.must(<-answers)
	}
	slowest = time.Since(began)
	s.within("a refusal", slowest, refusalLimit)
	return milliseconds(slowest)
}

func (s *scene) cutOffLeader() {
	s.createTopic("t", nil)
	s.insist(s.api(), produceOnce("t", "before"))
	cursor := s.insist(s.api(), poll("t", "")).Cursor
	leader := s.leaderOf("t")
	s.must(s.Network.Isolate(leader, s.Nodes(leader)...))
	requests := []workload.Request{produce("t", "cut off", "v"), fetch("t", 1), poll("t", cursor), commit(cursor)}
	first := s.requireUnavailable(leader, requests...)
	s.insist(s.api(leader), produceOnce("t", "after"))
	second := s.requireUnavailable(leader, requests...)

	s.must(s.Network.Heal())
	s.must(s.awaitWhole("t"))
	records := s.readLog(only(leader), "t").Records
	// A write whose outcome was unknown may still land, but only behind what the majority took.
	s.require(len(records) >= 2 && records[0].Key == "before" && records[1].Key == "after", "the log is %+v", records)
	s.report("produce, fetch, poll and commit got 503 within %s just after the cut, and %s later", first, second)
}

func (s *scene) noMajority() {
	s.createTopic("t", nil)
	cursor := s.insist(s.api(), poll("t", "")).Cursor
	var slowest time.Duration
	for _, survivor := range s.Nodes() {
		rig.Kill(s.Nodes(survivor)...)
		slowest = max(slowest, s.requireUnavailable(survivor, produce("t", "k", "v"), fetch("t", 0), poll("t", cursor)))
		s.must(s.awaitWhole("t"))
	}
	s.report("each node, left alone, answered produce, fetch and poll with 503 within %s", slowest)
}

// deletedKey has a follower sleep through a deletion and through the removal of its tombstone.
func (s *scene) deletedKey() {
	s.createTopic("t", workload.Object{"compact": true, "tombstone_retention": "1s"})
	s.insist(s.api(), produce("t", "doomed", "v"))
	s.must(s.awaitWhole("t"))
	sleeper := s.Nodes(s.leaderOf("t"))[0]
	workload.Sleep(s.ctx, time.Second) // for the follower to apply it
	rig.Kill(sleeper)

	api := s.api(sleeper)
	s.insist(api, workload.Post("/v1/topics/t/records", workload.Object{"key": "doomed", "tombstone": true}))
	gone := func(api workload.Nodes) error {
		for _, r := range s.readLog(api, "t").Records {
			if r.Key == "doomed" {
				return fmt.Errorf("the log holds %+v", r)
			}
		}
		return nil
	}
	s.eventually(func() error {
		s.bulk(api, "t", 20)
		return gone(api)
	})
	s.makeLeader(sleeper, "t")
	requireDeleted := func() {
		err := only(sleeper).Insist(s.ctx, workload.Get("/v1/topics/t/latest?key=doomed"), nil)
		s.require(err != nil && strings.Contains(err.Error(), "record_not_found"), "a lookup of the deleted key gave %v", err)
	}
	requireDeleted()
	// The copy may come from a node that has not compacted yet, but then it has the tombstone too.
	rig.Kill(s.Nodes()...)
	s.must(s.startSurvivor(sleeper))
	requireDeleted()
	s.report("the key stayed deleted with the former follower leading, and on its own directory")
}

// grow turns a single node into the first of three.
func (s *scene) grow() {
	const count = 150
	first := s.Nodes()[0]
	s.createTopic("t", nil)
	s.bulk(s.api(), "t", count)
	s.ok(first, commit(s.ok(first, poll("t", "")).Cursor))
	s.must(first.Stop())
	for range 2 {
		_, err := s.Add()
		s.must(err)
	}
	s.must(s.StartAll(s.ctx))
	s.insist(s.api(), topicRequest(http.MethodPatch, "t", workload.Object{"replication_factor": 3}))
	s.must(s.awaitWhole("t"))
	workload.Sleep(s.ctx, 10*time.Second) // the API does not show the copies of the internal logs
	rig.Kill(first)
	s.requireBulk(s.api(first), "t", count)
	commits := s.insist(s.api(first), workload.Get("/v1/groups/readers/commits")).Offsets
	s.require(len(commits) == 1 && commits[0].Offset == count, "the commits are %+v", commits)
	s.report("the two new nodes served all %d records and the commit without the first", count)
}

// move leaves an idle partition with one copy and then removes that copy's node. A power loss follows
// each step, since a change of members that only memory held would leave the partition with no leader.
func (s *scene) move() {
	const count = 50
	s.createTopic("t", nil)
	s.bulk(s.api(), "t", count)
	survives := func() {
		s.must(s.awaitCopies(1, "t"))
		workload.Sleep(s.ctx, 2*time.Second) // for the old copies to be dropped
		s.must(s.cutPower(false))
		s.must(s.awaitCopies(1, "t"))
		s.requireBulk(s.api(), "t", count)
	}
	s.insist(s.api(), topicRequest(http.MethodPatch, "t", workload.Object{"replication_factor": 1}))
	survives()
	s.must(s.remove(s.leaderOf("t")))
	survives()
	s.report("all %d records outlived going down to one copy, the removal of its node, and a power loss after each", count)
}

func (s *scene) lastSurvivor() {
	const count = 50
	s.createTopic("t", nil)
	s.bulk(s.api(), "t", count)
	survivor := s.leaderOf("t")
	rig.Kill(s.Nodes()...)
	s.must(s.startSurvivor(survivor))
	s.requireBulk(only(survivor), "t", count)
	offset := s.ok(survivor, produce("t", "k", "v")).Records[0].Offset
	s.require(offset == count, "the next record got offset %d", offset)
	s.report("after brock cluster recover, one node served all %d records and took more", count)
}
