package workload

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/simulation/history"
)

const (
	wireGroup   = "wire-readers"
	wireSession = time.Second
)

// groupAnytime lists the refusals that faults and rebalances can cause on any request about a group.
var groupAnytime = []error{
	nil, kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress,
	kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.MemberIDRequired,
}

// highestCommits holds the highest commit of the group that was acknowledged, for each partition. No commit may go below it.
type highestCommits struct {
	mu      sync.Mutex
	offsets [wirePartitions]int64
}

func (h *highestCommits) of(partition int) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.offsets[partition]
}

func (h *highestCommits) raise(partition int, offset int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.offsets[partition] = max(h.offsets[partition], offset)
}

// groupMember is one membership of a classic group. It ends at the first request that has no clear answer.
type groupMember struct {
	*client
	conn       *kafkatest.Conn
	id         string
	generation int32
	// next has the position in each partition that the member owns.
	next map[int]int64
	// rebalancing says that the last answer asked the member to join again.
	rebalancing bool
}

// consumeInKafkaGroup joins again and again, each time as a new member, so that the last one's late commits are fenced.
func (c *client) consumeInKafkaGroup() {
	for c.pace(50 * time.Millisecond) {
		found, ok := askAnyNode[*kmsg.FindCoordinatorResponse](c, &kmsg.FindCoordinatorRequest{Version: 2, CoordinatorKey: wireGroup})
		if !ok || found.ErrorCode != 0 {
			continue
		}
		conn, hangUp := c.dialKafka(found.Host)
		if conn == nil {
			continue
		}
		conn.Timeout += wireSession // a join waits for the others
		m := &groupMember{client: c, conn: conn}
		m.play()
		hangUp()
	}
}

func (m *groupMember) play() {
	for again := true; again; again = m.rebalancing {
		m.rebalancing = false
		if m.join() {
			m.consumeUntilRefused()
		}
	}
}

func (m *groupMember) judge(request string, code int16) (ok bool) {
	m.rebalancing = code == kerr.RebalanceInProgress.Code
	err := kerr.ErrorForCode(code)
	m.cfg.Trace("%s %s in generation %d: %v", m.name, request, m.generation, err)
	if !slices.Contains(groupAnytime, err) {
		m.History.Report("unexpected-answer", "%s by %s at %s: %v", request, m.name, m.Now(), err)
	}
	return err == nil
}

// join takes part in a round, and finds the commits of the partitions that it gives the member.
func (m *groupMember) join() (ok bool) {
	timeoutMs := int32(wireSession.Milliseconds())
	joined, err := kafkatest.Do[*kmsg.JoinGroupResponse](m.conn, &kmsg.JoinGroupRequest{
		Version: 3, Group: wireGroup, MemberID: m.id, SessionTimeoutMillis: timeoutMs, RebalanceTimeoutMillis: timeoutMs,
		ProtocolType: "bytes", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "in-turn"}},
	})
	if err != nil || !m.judge("JoinGroup", joined.ErrorCode) {
		return false
	}
	m.id = joined.MemberID
	m.generation = joined.Generation
	synced, err := kafkatest.Do[*kmsg.SyncGroupResponse](m.conn, &kmsg.SyncGroupRequest{
		Version: 2, Group: wireGroup, MemberID: m.id, Generation: m.generation, GroupAssignment: assignInTurn(joined),
	})
	if err != nil || !m.judge("SyncGroup", synced.ErrorCode) {
		return false
	}
	m.next = map[int]int64{}
	for _, partition := range slices.Clone(synced.MemberAssignment) {
		if !m.findCommit(int(partition)) {
			return false
		}
	}
	return true
}

// assignInTurn moves the partitions at each round. An assignment has a byte for each partition.
func assignInTurn(joined *kmsg.JoinGroupResponse) []kmsg.SyncGroupRequestGroupAssignment {
	assignments := make([]kmsg.SyncGroupRequestGroupAssignment, len(joined.Members))
	for i, member := range joined.Members {
		assignments[i].MemberID = member.MemberID
		for partition := range wirePartitions {
			if (partition+int(joined.Generation))%len(joined.Members) == i {
				assignments[i].MemberAssignment = append(assignments[i].MemberAssignment, byte(partition))
			}
		}
	}
	return assignments
}

func (m *groupMember) findCommit(partition int) (ok bool) {
	acknowledged := m.wireCommits.of(partition)
	answer, err := kafkatest.Do[*kmsg.OffsetFetchResponse](m.conn, &kmsg.OffsetFetchRequest{
		Version: 3, Group: wireGroup, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: wire, Partitions: []int32{int32(partition)}}},
	})
	if err != nil || !m.judge("OffsetFetch", answer.ErrorCode) || !m.judge("OffsetFetch", answer.Topics[0].Partitions[0].ErrorCode) {
		return false
	}
	m.next[partition] = max(answer.Topics[0].Partitions[0].Offset, 0)
	if m.next[partition] < acknowledged {
		m.History.Report("reset", "%s found the commit %d in %s/%d, after %d was acknowledged", m.name, m.next[partition], wire, partition, acknowledged)
	}
	return true
}

func (m *groupMember) consumeUntilRefused() {
	for m.pace(100 * time.Millisecond) {
		for partition, next := range m.next {
			m.fetchSome(history.Partition{Topic: wire, Index: partition}, &next, 1)
			if !m.calm.Load() && m.oneIn(10) {
				Sleep(m.ctx, 3*wireSession) // it wakes as a zombie
			}
			m.next[partition] = next
			if !m.commit(partition) {
				return
			}
		}
		answer, err := kafkatest.Do[*kmsg.HeartbeatResponse](m.conn, &kmsg.HeartbeatRequest{Version: 2, Group: wireGroup, MemberID: m.id, Generation: m.generation})
		if err != nil || !m.judge("Heartbeat", answer.ErrorCode) {
			return
		}
	}
}

func (m *groupMember) commit(partition int) (ok bool) {
	acknowledged, offset := m.wireCommits.of(partition), m.next[partition]
	answer, err := kafkatest.Do[*kmsg.OffsetCommitResponse](m.conn, &kmsg.OffsetCommitRequest{
		Version: 5, Group: wireGroup, MemberID: m.id, Generation: m.generation,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: wire, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: int32(partition), Offset: offset}}}},
	})
	if err != nil || !m.judge(fmt.Sprintf("OffsetCommit %d@%d", partition, offset), answer.Topics[0].Partitions[0].ErrorCode) {
		return false
	}
	if offset < acknowledged {
		m.History.Report("reset", "%s moved the commit of %s/%d back from %d to %d", m.name, wire, partition, acknowledged, offset)
	}
	m.wireCommits.raise(partition, offset)
	return true
}

// kafkaGroupCaughtUp asks over HTTP, which shares the group's commits.
func kafkaGroupCaughtUp(ctx context.Context, nodes Nodes) error {
	var group struct {
		Lag        int64
		Partitions []struct{}
	}
	if err := nodes.Insist(ctx, Get("/v1/groups/%s", wireGroup), &group); err != nil {
		return err
	}
	if group.Lag > 0 || len(group.Partitions) != wirePartitions {
		return fmt.Errorf("the group %s is %d behind, in %d partitions", wireGroup, group.Lag, len(group.Partitions))
	}
	return nil
}
