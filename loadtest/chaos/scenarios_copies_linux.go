package chaos

import (
	"strings"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/workload"
)

const snapshotSuffix = ".snapshot"

// rolledBack starts a node from a copy of its directory that lacks writes which it has acknowledged.
func (s *scene) rolledBack() {
	const count = 50
	s.createTopic("t", nil)
	n := s.Nodes(s.leaderOf("t"))[0]
	rig.Kill(n)
	s.must(n.SaveData(snapshotSuffix))
	s.must(s.awaitWhole("t"))
	s.bulk(s.api(), "t", count)
	s.awaitCaughtUp("t")

	rig.Kill(n)
	s.must(n.RestoreData(n, snapshotSuffix))
	s.must(n.Start())
	workload.Sleep(s.ctx, 2*time.Second) // it may be ready before it has heard from its peers
	s.must(n.Exited())
	s.awaitCaughtUp("t")
	s.requireBulk(only(n), "t", count)
	rig.Kill(s.Nodes()...)
	s.must(s.startSurvivor(n))
	s.requireBulk(only(n), "t", count)
	s.report("the node renewed its replicas by itself, and its directory holds all %d records", count)
}

// copiedDirectory starts a copy of a node's directory as a fourth node, while the original runs.
func (s *scene) copiedDirectory() {
	const count = 50
	s.createTopic("t", nil)
	original := s.Nodes(s.leaderOf("t"))[0]
	rig.Kill(original)
	s.must(original.SaveData(snapshotSuffix))
	s.must(s.awaitWhole("t"))
	s.bulk(s.api(), "t", count)

	twin, err := s.Add()
	s.must(err)
	s.must(twin.RestoreData(original, snapshotSuffix))
	s.must(twin.Start())
	select {
	case <-twin.Process().Done():
	case <-time.After(30 * time.Second):
		s.require(false, "%s still runs under the id of %s", twin, original)
	}
	lines := strings.Split(strings.TrimSpace(s.logOf(twin)), "\n")
	advice := lines[len(lines)-1]
	s.require(twin.Process().Wait() != nil && strings.Contains(advice, "empty data directory"), "%s ended with %.200q", twin, advice)
	s.must(s.Discard(twin))

	s.must(s.awaitWhole("t"))
	s.requireBulk(only(original), "t", count)
	s.ok(original, produce("t", "k", "v"))
	s.report("the cluster went on, and the copy exited with: %s", advice)
}

// twoOfFive takes away every node in turn, two at a time, and then three.
func (s *scene) twoOfFive() {
	s.must(s.api().CreateTopic(s.ctx, "t", workload.Object{"replication_factor": 5}))
	nodes := s.Nodes()
	cursor := ""
	for i, n := range nodes {
		s.must(s.awaitCopies(5, "t"))
		lost := []*rig.Node{n, nodes[(i+1)%len(nodes)]}
		rig.Kill(lost...)
		api := s.api(lost...)
		began := time.Now()
		placed := s.insist(api, produceOnce("t", n.String())).Records[0]
		s.within("a failover", time.Since(began), slowestFailover)
		s.require(placed.Offset == int64(i), "write %d got offset %d", i, placed.Offset)

		polled := s.insist(api, poll("t", cursor))
		s.require(len(polled.Records) == 1 && polled.Records[0].Offset == placed.Offset, "poll %d gave %+v", i, polled.Records)
		cursor = polled.Cursor
		s.insist(api, commit(cursor))
	}
	rig.Kill(nodes[1])
	s.requireUnavailable(nodes[2], produce("t", "k", "v"), fetch("t", 0), poll("t", cursor))
	s.report("writes, polls and commits went on without each of five pairs of nodes, and got 503 without three")
}
