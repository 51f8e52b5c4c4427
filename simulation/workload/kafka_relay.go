package workload

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/simulation/history"
)

const (
	relaySessionTimeout     = 2 * time.Second
	relayTransactionTimeout = 8 * time.Second
)

// relay copies the feed into the topic that is named after its group, in Kafka's transactions.
type relay struct {
	*kafkaSession
	groupName, transactionalID string

	producer   *kafkatest.Transactor
	memberID   string
	generation int32
	// offsets holds the group's commit in each partition that the relay reads.
	offsets map[int]int64
}

func (c *client) newRelay(group, transactionalID string) *relay {
	session := &kafkaSession{client: c, links: map[destination]kafkaLink{}}
	return &relay{kafkaSession: session, groupName: group, transactionalID: transactionalID, generation: -1}
}

// relayAsRival shares its transactional id, and joins no group. Only the epoch keeps it from writing beside its rival.
func (c *client) relayAsRival() {
	r := c.newRelay(rivalsGroup, rivalsGroup)
	for c.pace(500 * time.Millisecond) {
		if r.init() && r.resume([]byte{0, 1}) {
			for r.pace(50*time.Millisecond) && r.relaySome() {
			}
		}
	}
}

// relayAsMember has a transactional id of its own. Only the group's generation keeps it from a partition that it has lost.
func (c *client) relayAsMember() {
	r := c.newRelay(membersGroup, c.name)
	for c.pace(50 * time.Millisecond) {
		if !r.init() {
			continue
		}
		assigned, joined := r.join()
		if joined && r.resume(assigned) {
			for r.pace(100*time.Millisecond) && r.heartbeat() && r.relaySome() {
			}
		}
	}
}

func (r *relay) toGroup() destination { return destination{group: r.groupName} }

func (r *relay) toCoordinator() destination { return destination{transactionalID: r.transactionalID} }

// init aborts what the id's last holder left open.
func (r *relay) init() bool {
	answer, ok := insist[*kmsg.InitProducerIDResponse](r.kafkaSession, r.toCoordinator(), kafkatest.Init(r.transactionalID, relayTransactionTimeout))
	if ok {
		r.producer = kafkatest.NewTransactor(r.transactionalID, answer)
	}
	return ok
}

// join returns the member's partitions, a byte for each.
func (r *relay) join() (assigned []byte, ok bool) {
	joined, ok := insist[*kmsg.JoinGroupResponse](r.kafkaSession, r.toGroup(), &kmsg.JoinGroupRequest{
		Version: 3, Group: r.groupName, MemberID: r.memberID, ProtocolType: "relay", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "dealt"}},
		SessionTimeoutMillis: int32(relaySessionTimeout.Milliseconds()), RebalanceTimeoutMillis: 1000,
	})
	if !ok {
		r.memberID = ""
		return nil, false
	}
	r.memberID = joined.MemberID
	r.generation = joined.Generation
	sync := &kmsg.SyncGroupRequest{Version: 2, Group: r.groupName, MemberID: r.memberID, Generation: r.generation}
	for i, member := range joined.Members {
		share := kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID}
		for index := i; index < feedPartitions; index += len(joined.Members) {
			share.MemberAssignment = append(share.MemberAssignment, byte(index))
		}
		sync.GroupAssignment = append(sync.GroupAssignment, share)
	}
	synced, ok := insist[*kmsg.SyncGroupResponse](r.kafkaSession, r.toGroup(), sync)
	if !ok {
		return nil, false
	}
	return slices.Clone(synced.MemberAssignment), true
}

func (r *relay) heartbeat() bool {
	return r.ask(r.toGroup(), &kmsg.HeartbeatRequest{Version: 2, Group: r.groupName, MemberID: r.memberID, Generation: r.generation})
}

func (r *relay) ask(to destination, request kmsg.Request) bool {
	_, ok := insist[kmsg.Response](r.kafkaSession, to, request)
	return ok
}

// resume goes on from the group's commits, once no open transaction can change them.
func (r *relay) resume(partitions []byte) bool {
	r.offsets = map[int]int64{}
	for _, index := range partitions {
		answer, ok := insist[*kmsg.OffsetFetchResponse](r.kafkaSession, r.toGroup(), kafkatest.StableOffset(r.groupName, feed, int(index)))
		if !ok {
			return false
		}
		r.offsets[int(index)] = max(answer.Topics[0].Partitions[0].Offset, 0)
	}
	return true
}

// relaySome makes one transaction, if there is input. It reports whether the relay still has its place.
func (r *relay) relaySome() bool {
	inputs, next, ok := r.fetch()
	if !ok || len(inputs) == 0 {
		return ok
	}
	commit := r.calm.Load() || !r.oneIn(5)
	outputs, ok := r.write(inputs)
	if !ok || !r.stall() || !r.commitOffsets(next) || !r.stall() || !r.ask(r.toCoordinator(), r.producer.End(commit)) {
		return false
	}
	if commit {
		r.offsets = next
		for _, id := range outputs {
			history.Add(r.History, &r.History.Relayed, id)
		}
	}
	return true
}

// stall now and then lasts long enough to make a zombie.
func (r *relay) stall() bool {
	if r.calm.Load() || !r.oneIn(5) {
		return true
	}
	return Sleep(r.ctx, r.upTo(3*time.Second))
}

func (r *relay) fetch() (inputs []Record, next map[int]int64, ok bool) {
	next = maps.Clone(r.offsets)
	for _, index := range slices.Sorted(maps.Keys(r.offsets)) {
		p := history.Partition{Topic: feed, Index: index}
		answer, ok := insist[*kmsg.FetchResponse](r.kafkaSession, destination{partition: p}, kafkatest.Fetch(feed, index, next[index], 0))
		if !ok {
			return nil, nil, false
		}
		records, err := decodeFetched(p, answer.Topics[0].Partitions[0].RecordBatches)
		if err != nil {
			r.History.Report("unexpected-answer", "a fetch of %s from %d cannot be decoded: %v", p, next[index], err)
		}
		inputs = append(inputs, records...)
		next[index] += int64(len(records))
	}
	return inputs, next, true
}

// write deals an output for each input among the partitions, and returns their ids.
func (r *relay) write(inputs []Record) (ids []string, ok bool) {
	var batches [feedPartitions][]kmsg.Record
	for _, input := range inputs {
		out := r.newRecord("", 40)
		ids = append(ids, out.Headers["id"])
		headers := []kmsg.Header{{Key: "id", Value: []byte(out.Headers["id"])}, {Key: "source", Value: []byte(input.Headers["id"])}}
		index := r.random.IntN(feedPartitions)
		batches[index] = append(batches[index], kmsg.Record{Value: out.Value, Headers: headers})
	}
	for index, records := range batches {
		if len(records) == 0 {
			continue
		}
		leader := destination{partition: history.Partition{Topic: r.groupName, Index: index}}
		if !r.ask(r.toCoordinator(), r.producer.AddPartitions(r.groupName, int32(index))) {
			return nil, false
		}
		if !r.ask(leader, r.producer.Produce(r.groupName, index, records...)) {
			return nil, false
		}
	}
	return ids, true
}

func (r *relay) commitOffsets(offsets map[int]int64) bool {
	request := r.producer.CommitOffsets(r.groupName, feed, offsets)
	request.MemberID = r.memberID
	request.Generation = r.generation
	return r.ask(r.toCoordinator(), r.producer.AddGroup(r.groupName)) && r.ask(r.toGroup(), request)
}
