package simulation

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// Each scenario walks three otherwise idle nodes into the one moment at which a safety check matters. It judges
// nothing itself: the history does. TestMutants shows that each still reaches its moment.

// moment is long enough for any exchange between nodes, and too short for any timeout.
const moment = 100 * time.Millisecond

// scene has a partition and its replicas' machines. The founder also leads the metadata, and the leader does not.
type scene struct {
	*world
	partition              history.Partition
	founder, leader, third *machine
}

func playScene(t *testing.T, play func(*scene)) {
	topic := workload.Topic{Name: "t", Partitions: 3, Policy: history.Kept}
	simulate(t, 3, workload.Config{Workloads: []workload.Workload{{Topics: []workload.Topic{topic}}}}, func(w *world) {
		s := &scene{world: w, founder: w.machines[0], leader: w.machines[1], third: w.machines[2]}
		time.Sleep(10 * time.Second) // for leaderships to settle
		s.within(recoveryLimit, "sharing out the leaderships", func(ctx context.Context) error {
			states, describeErr := w.api().Describe(ctx, topic.Name)
			ids, err := w.api().IDs(ctx)
			for i, state := range states {
				if state.Leader == ids[s.leader.url()] {
					s.partition = history.Partition{Topic: topic.Name, Index: i}
					return nil
				}
			}
			return errors.Join(describeErr, err, fmt.Errorf("%s leads no partition", s.leader))
		})
		s.store(s.leader, "first")
		time.Sleep(time.Second)
		play(s)
	})
}

// store writes a record, and requires it to be acknowledged.
func (s *scene) store(through *machine, id string) {
	s.within(failoverLimit, "a write", func(ctx context.Context) error {
		return s.load.Produce(ctx, through.url(), s.partition, id).Err()
	})
}

// send starts a write, and does not wait for its answer.
func (s *scene) send(through *machine, id string) {
	go s.load.Produce(s.ctx, through.url(), s.partition, id)
}

// goOnWithoutLeader crashes every node, and has the two followers write without what only the leader's disk holds.
func (s *scene) goOnWithoutLeader() {
	s.crash(s.machines...)
	s.start(s.founder, s.leader, s.third)
	s.start(s.third, s.leader, s.founder)
	s.store(s.founder, "after")
}

func TestFollowersCrashBeforeTheirSync(t *testing.T) {
	playScene(t, func(s *scene) {
		s.founder.disk.hold()
		s.third.disk.hold()
		s.send(s.leader, "unsynced")
		time.Sleep(moment)
		s.goOnWithoutLeader()
	})
}

func TestRepeatOfAnUncommittedWrite(t *testing.T) {
	playScene(t, func(s *scene) {
		s.founder.disk.hold()
		s.third.disk.hold()
		for range 2 {
			s.send(s.leader, "repeated")
			time.Sleep(moment)
		}
		s.goOnWithoutLeader()
	})
}

func TestProposalIsOverwritten(t *testing.T) {
	playScene(t, func(s *scene) {
		// The leader's append is on its way when its sync begins, and is lost with the connection.
		s.leader.disk.hold()
		s.send(s.leader, "overwritten")
		s.must(s.leader.disk.awaitHeld())
		s.isolate(s.leader)
		s.network.reset(hosts(s.leader), hosts(s.founder, s.third))
		s.leader.disk.release()
		s.store(s.founder, "in its place")
		s.network.heal()
		time.Sleep(failoverLimit)
	})
}

func TestReadFromADeposedLeader(t *testing.T) {
	playScene(t, func(s *scene) {
		// While its sync hangs, the leader cannot learn of its successor.
		s.leader.disk.hold()
		s.send(s.leader, "second")
		s.must(s.leader.disk.awaitHeld())
		time.Sleep(3 * time.Second)
		s.store(s.founder, "third")
		time.Sleep(moment)
		s.load.Fetch(s.ctx, s.leader.url(), s.partition)
	})
}

// Two nodes join while a third sleeps. The sleeper's majority of three is then no majority of five.
func TestRequestAcrossAChangeOfVoters(t *testing.T) {
	playScene(t, func(s *scene) {
		sleeper, witness := s.leader, s.third
		sleeper.disk.hold()
		majority := []*machine{s.founder, s.add(), s.add()}
		for _, joiner := range majority[1:] {
			s.start(joiner, s.founder)
			time.Sleep(5 * time.Second)
		}
		s.network.split(hosts(witness), hosts(majority...))
		time.Sleep(moment)

		// The sleeper takes in all that the witness has, and hangs again before it can apply that.
		sleeper.disk.hold()
		time.Sleep(moment)
		s.network.split(hosts(sleeper), hosts(majority...))
		s.must(workload.Nodes{s.founder.url()}.CreateTopic(s.ctx, "new", nil))

		time.AfterFunc(moment, sleeper.disk.release)
		s.load.FindTopic(s.ctx, sleeper.url(), "new")
	})
}
