package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
)

// This file is the requests by which a member finds its group, joins it, stays in it and leaves it.

func findCoordinator(r *request, q *kmsg.FindCoordinatorRequest) (kmsg.Response, error) {
	const firstBatchedVersion = 4
	keys := q.CoordinatorKeys
	if q.Version < firstBatchedVersion {
		keys = []string{q.CoordinatorKey}
	}
	response := kmsg.NewPtrFindCoordinatorResponse()
	response.Coordinators = r.coordinators(q.CoordinatorType, keys)
	if q.Version < firstBatchedVersion {
		only := response.Coordinators[0]
		response.ErrorCode = only.ErrorCode
		response.ErrorMessage = only.ErrorMessage
		response.NodeID = only.NodeID
		response.Host = only.Host
		response.Port = only.Port
	}
	return response, nil
}

func (r *request) coordinators(keyType int8, keys []string) []kmsg.FindCoordinatorResponseCoordinator {
	const groupKeys, transactionKeys = 0, 1
	answers := make([]kmsg.FindCoordinatorResponseCoordinator, len(keys))
	for i, key := range keys {
		answers[i] = kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: noNode, Port: -1}
	}
	var found []broker.Coordinator
	wording := r.groupCodeOf
	switch keyType {
	case groupKeys:
		found = r.call.Coordinators(keys)
	case transactionKeys:
		found = r.call.TransactionCoordinators(keys)
		wording = r.transactionCodeOf
	default:
		for i := range answers {
			answers[i].ErrorCode = kerr.InvalidRequest.Code
			answers[i].ErrorMessage = new("Brock does not serve Kafka's share groups; use a consumer group, or a queue over HTTP")
		}
		return answers
	}
	all, nodesErr := r.nodes()
	for i := range answers {
		answer := &answers[i]
		at, reachable := all.find(found[i].Node)
		switch {
		case found[i].Err != nil:
			answer.ErrorCode = wording(found[i].Err)
			answer.ErrorMessage = messageOf(found[i].Err)
		case nodesErr != nil || !reachable:
			answer.ErrorCode = kerr.CoordinatorNotAvailable.Code
			answer.ErrorMessage = new("the coordinator's node is down, or has no --kafka-listen")
		default:
			answer.NodeID = at.id
			answer.Host = at.host
			answer.Port = at.port
		}
	}
	return answers
}

func joinGroup(r *request, q *kmsg.JoinGroupRequest) (kmsg.Response, error) {
	var joined broker.GroupJoined
	group, err := r.call.KafkaGroup(q.Group)
	if err == nil {
		join := r.joinOf(q)
		// A round waits for all its members, so none may keep the memory that the others need to be decoded in.
		// With the message dropped, only the frame and the group's copy of it remain.
		*q = kmsg.JoinGroupRequest{MemberID: q.MemberID}
		r.call.RequestMemory.Set(2 * r.sizeBytes)
		joined, err = group.Join(join)
	}
	response := kmsg.NewPtrJoinGroupResponse()
	response.ErrorCode = r.groupCodeOf(err)
	response.MemberID = joined.MemberID
	if err != nil {
		response.Generation = -1
		if response.ErrorCode != kerr.MemberIDRequired.Code {
			response.MemberID = q.MemberID
		}
		return response, nil
	}
	response.Generation = joined.Number
	response.ProtocolType = &joined.ProtocolType
	response.Protocol = &joined.Protocol
	response.LeaderID = joined.Leader
	response.SkipAssignment = joined.SkipAssignment
	for _, m := range joined.Members {
		response.Members = append(response.Members, kmsg.JoinGroupResponseMember{
			MemberID:         m.ID,
			InstanceID:       nullIfEmpty(m.InstanceID),
			ProtocolMetadata: m.Metadata(joined.Protocol),
		})
	}
	return response, nil
}

func (r *request) joinOf(q *kmsg.JoinGroupRequest) broker.GroupJoin {
	join := broker.GroupJoin{
		Member: broker.KafkaMember{
			ID:               q.MemberID,
			InstanceID:       textOf(q.InstanceID),
			ClientID:         r.clientID,
			ClientHost:       r.clientHost(),
			SessionTimeout:   time.Duration(q.SessionTimeoutMillis) * time.Millisecond,
			RebalanceTimeout: time.Duration(q.RebalanceTimeoutMillis) * time.Millisecond,
		},
		ProtocolType:      q.ProtocolType,
		TakesIDFirst:      q.Version >= 4,
		CanSkipAssignment: q.Version >= 9,
	}
	if q.Version == 0 {
		join.RebalanceTimeout = join.SessionTimeout
	}
	for _, p := range q.Protocols {
		join.Protocols = append(join.Protocols, broker.GroupProtocol{Name: p.Name, Metadata: p.Metadata})
	}
	return join
}

func syncGroup(r *request, q *kmsg.SyncGroupRequest) (kmsg.Response, error) {
	sync := broker.GroupSync{
		Identity:     broker.GroupIdentity{MemberID: q.MemberID, InstanceID: textOf(q.InstanceID), Generation: q.Generation},
		ProtocolType: textOf(q.ProtocolType),
		Protocol:     textOf(q.Protocol),
		Assignments:  map[string][]byte{},
	}
	for _, a := range q.GroupAssignment {
		sync.Assignments[a.MemberID] = a.MemberAssignment
	}
	var synced broker.GroupSynced
	group, err := r.call.KafkaGroup(q.Group)
	if err == nil {
		synced, err = group.Sync(sync)
	}
	response := kmsg.NewPtrSyncGroupResponse()
	response.ErrorCode = r.groupCodeOf(err)
	if err == nil {
		response.ProtocolType = &synced.ProtocolType
		response.Protocol = &synced.Protocol
		response.MemberAssignment = synced.Assignment
	}
	return response, nil
}

func heartbeat(r *request, q *kmsg.HeartbeatRequest) (kmsg.Response, error) {
	group, err := r.call.KafkaGroup(q.Group)
	if err == nil {
		err = group.Heartbeat(broker.GroupIdentity{MemberID: q.MemberID, InstanceID: textOf(q.InstanceID), Generation: q.Generation})
	}
	return &kmsg.HeartbeatResponse{ErrorCode: r.groupCodeOf(err)}, nil
}

func leaveGroup(r *request, q *kmsg.LeaveGroupRequest) (kmsg.Response, error) {
	const firstBatchedVersion = 3
	if q.Version < firstBatchedVersion {
		q.Members = []kmsg.LeaveGroupRequestMember{{MemberID: q.MemberID}}
	}
	leavers := make([]broker.GroupIdentity, len(q.Members))
	for i, m := range q.Members {
		leavers[i] = broker.GroupIdentity{MemberID: m.MemberID, InstanceID: textOf(m.InstanceID)}
	}
	var errs []error
	group, err := r.call.KafkaGroup(q.Group)
	if err == nil {
		errs, err = group.Leave(leavers)
	}
	response := kmsg.NewPtrLeaveGroupResponse()
	switch {
	case err != nil:
		response.ErrorCode = r.groupCodeOf(err)
	case q.Version < firstBatchedVersion:
		response.ErrorCode = r.groupCodeOf(errs[0])
	default:
		for i, m := range q.Members {
			response.Members = append(response.Members,
				kmsg.LeaveGroupResponseMember{MemberID: m.MemberID, InstanceID: m.InstanceID, ErrorCode: r.groupCodeOf(errs[i])})
		}
	}
	return response, nil
}
