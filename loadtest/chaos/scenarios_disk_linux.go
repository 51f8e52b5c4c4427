package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/workload"
)

func (s *scene) fullDisk() {
	const count = 150
	n := s.Nodes()[0]
	for _, topic := range []string{"kept", "junk", "writes"} {
		s.createTopic(topic, nil)
	}
	s.bulk(s.api(), "kept", count)
	s.bulk(s.api(), "junk", 3*count) // several whole segments
	accepted := 0
	write := func() workload.Answer {
		a, _ := s.on(n, produce("writes", fmt.Sprint(accepted), bulkValue))
		s.require(a.OK() || a.Code == "disk_full", "a write to a full disk got %v", a.Err())
		if a.OK() {
			accepted++
		}
		return a
	}
	serves := func() {
		s.eventually(func() error {
			if write().OK() {
				return errors.New("writes are still accepted")
			}
			return nil
		})
		s.requireBulk(s.api(), "kept", count)
		s.ok(n, commit(s.ok(n, poll("kept", "")).Cursor))
	}

	s.must(n.Disk.Fill(belowFloor))
	serves()
	junk := n.Segments("sealed")
	s.ok(n, topicRequest(http.MethodDelete, "junk", nil))
	s.eventually(func() error {
		if len(n.Segments("sealed")) >= len(junk) {
			return errors.New("the compactor removes nothing on a full disk")
		}
		return nil
	})
	s.must(n.Disk.Free())
	s.eventually(func() error { return write().Err() })

	s.awaitBallast(n)
	rig.Kill(n)
	s.must(n.Disk.Fill(0))
	s.must(s.StartAll(s.ctx))
	serves()
	s.must(n.Disk.Free())
	s.eventually(func() error { return write().Err() })
	s.requireBulk(s.api(), "writes", accepted)
	s.report("produce got 507 while reads, commits, a delete and the compactor went on; a start with 0 bytes free worked; writes resumed")
}

func (s *scene) awaitBallast(n *rig.Node) {
	s.eventually(func() error {
		if found, _ := filepath.Glob(filepath.Join(n.DataDir(), "ballast")); len(found) == 0 {
			return errors.New("the ballast is missing")
		}
		return nil
	})
}

// spoil flips a byte in the largest file of a sealed segment in the middle of the chain.
func (s *scene) spoil(n *rig.Node) {
	segments := n.Segments("sealed")
	s.require(len(segments) > 0, "%s has no sealed segment", n)
	_, err := rig.Damage(rig.LargestFile(segments[len(segments)/2]), false, s.random)
	s.must(err)
}

// repair requires verify to find damage, and --repair to mend it.
func (s *scene) repair(n *rig.Node) {
	_, err := n.Offline("verify")
	s.require(err != nil, "brock verify finds no damage")
	for _, args := range [][]string{{"verify", "--repair"}, {"verify"}} {
		_, err := n.Offline(args...)
		s.must(err)
	}
	s.must(s.StartAll(s.ctx))
}

// readEach reads offsets one by one, and counts those that are reported as damaged.
func (s *scene) readEach(n *rig.Node, topic string, count int) (damaged int) {
	for offset := range count {
		a, page := s.on(n, fetch(topic, offset))
		if a.Code == "data_corrupt" {
			damaged++
			continue
		}
		s.require(len(page.Records) == 1 && page.Records[0].Key == fmt.Sprint(offset) &&
			string(page.Records[0].Value) == `"`+bulkValue+`"`,
			"a read of offset %d gave neither its record nor data_corrupt (%v)", offset, a.Err())
	}
	return damaged
}

func (s *scene) damagedSegment() {
	const count = 300
	n := s.Nodes()[0]
	s.createTopic("t", nil)
	s.bulk(s.api(), "t", count)
	s.must(n.Stop())
	s.spoil(n)
	s.must(s.StartAll(s.ctx))
	damaged := s.readEach(n, "t", count)
	s.require(damaged > 0 && damaged < count/2, "%d of %d records are unreadable", damaged, count)
	whole := s.refused(n, workload.Get("/v1/topics/t/partitions/0/records?max_bytes=%d", 32<<20), "data_corrupt")

	s.must(n.Stop())
	s.repair(n)
	log := s.readLog(s.api(), "t")
	s.require(len(log.Records) == count-damaged && log.End == count, "the repair left %d records, ending at %d", len(log.Records), log.End)
	s.ok(n, produce("t", "k", "v"))
	s.report("a flipped byte cost %d of %d records, and a read across it said: %s", damaged, count, whole.Detail)
}

// damagedTail cuts acknowledged writes off the end of the active segment's journal.
func (s *scene) damagedTail() {
	const count = 100
	n := s.Nodes()[0]
	s.createTopic("t", nil)
	s.bulk(s.api(), "t", count)
	rig.Kill(n)
	_, err := rig.Damage(n.Journals()[0], true, s.random)
	s.must(err)

	for range 2 { // a restart must not make it forget
		s.must(n.Start())
		s.eventually(func() error { return workload.Send(s.ctx, n.URL(), workload.Get("/healthz"), nil).Err() })
		s.refused(n, produce("t", "k", "v"), "data_corrupt")
		rig.Kill(n)
	}
	s.repair(n)
	described, _ := s.on(n, topicRequest(http.MethodGet, "t", nil)) // its creation may be among what was lost
	s.createTopic("t", nil)
	offset := s.ok(n, produce("t", "k", "v")).Records[0].Offset
	s.require(!described.OK() || offset >= count, "offset %d was handed out twice", offset)
	s.report("writes were refused until brock verify --repair; they then went on from offset %d of %d", offset, count)
}

// healing damages the leader's copy, which the cluster must neither serve nor spread.
func (s *scene) healing() {
	const count = 300
	s.createTopic("t", nil)
	s.bulk(s.api(), "t", count)
	hurt := s.leaderOf("t")
	s.must(hurt.Stop())
	s.spoil(hurt)
	s.eventually(func() error {
		s.makeLeader(hurt, "t")
		if damaged := s.readEach(hurt, "t", count); damaged > 0 {
			return fmt.Errorf("%d records are unreadable", damaged)
		}
		return nil
	})
	s.must(s.awaitWhole("t"))
	rig.Kill(s.Nodes()...)
	for _, n := range s.Nodes() {
		s.must(s.startSurvivor(n))
		s.requireBulk(only(n), "t", count)
		rig.Kill(n)
	}
	s.report("the damaged node healed by itself, and each node's directory holds all %d records", count)
}
