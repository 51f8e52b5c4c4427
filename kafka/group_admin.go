package kafka

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
)

// groupOperations is Kafka's bits for read, delete and describe, all of which the grant group allows.
const groupOperations = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationDescribe

// pollingProtocol is shown as the protocol of a group whose members poll over HTTP.
const pollingProtocol = "brock-http"

func describeGroups(r *request, q *kmsg.DescribeGroupsRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrDescribeGroupsResponse()
	for _, name := range q.Groups {
		var described broker.KafkaDescription
		group, err := r.call.KafkaGroup(name)
		if err == nil {
			described, err = group.Describe()
		}
		answer := kmsg.NewDescribeGroupsResponseGroup()
		answer.Group = name
		switch {
		case problem.Is(err, problem.GroupNotFound):
			answer.State = "Dead"
		case err != nil:
			answer.ErrorCode = r.groupCodeOf(err)
		default:
			fillDescription(&answer, described)
		}
		if q.IncludeAuthorizedOperations && answer.ErrorCode == 0 {
			answer.AuthorizedOperations = groupOperations
		}
		response.Groups = append(response.Groups, answer)
	}
	return response, nil
}

// fillDescription gives the protocol, metadata and assignments only of a stable group, as Kafka does.
func fillDescription(answer *kmsg.DescribeGroupsResponseGroup, d broker.KafkaDescription) {
	answer.State = d.State.String()
	answer.ProtocolType = d.ProtocolType
	for _, m := range d.Members {
		member := kmsg.DescribeGroupsResponseGroupMember{
			MemberID:   m.ID,
			InstanceID: nullIfEmpty(m.InstanceID),
			ClientID:   m.ClientID,
			ClientHost: m.ClientHost,
		}
		if d.State == broker.GroupStable {
			answer.Protocol = d.Protocol
			member.ProtocolMetadata = m.Metadata(d.Protocol)
			member.MemberAssignment = m.Assignment
		}
		answer.Members = append(answer.Members, member)
	}
	for _, m := range d.Polling {
		answer.Protocol = pollingProtocol
		answer.Members = append(answer.Members, asConsumer(m))
	}
}

// asConsumer shows a member that polls as if it were one of Kafka's consumers.
func asConsumer(m broker.Member) kmsg.DescribeGroupsResponseGroupMember {
	var subscription kmsg.ConsumerMemberMetadata
	var assignment kmsg.ConsumerMemberAssignment
	for _, tp := range m.Assignment {
		if len(assignment.Topics) == 0 || assignment.Topics[len(assignment.Topics)-1].Topic != tp.Topic {
			subscription.Topics = append(subscription.Topics, tp.Topic)
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: tp.Topic})
		}
		last := &assignment.Topics[len(assignment.Topics)-1]
		last.Partitions = append(last.Partitions, int32(tp.Partition))
	}
	return kmsg.DescribeGroupsResponseGroupMember{
		MemberID:         m.Name,
		ClientID:         m.Name,
		ProtocolMetadata: subscription.AppendTo(nil),
		MemberAssignment: assignment.AppendTo(nil),
	}
}

func listGroups(r *request, q *kmsg.ListGroupsRequest) (kmsg.Response, error) {
	const groupType = "classic"
	response := kmsg.NewPtrListGroupsResponse()
	all, err := r.call.ListKafkaGroups()
	response.ErrorCode = r.groupCodeOf(err)
	if err != nil || !passesFilter(groupType, q.TypesFilter) {
		return response, nil
	}
	wanted := map[string]bool{}
	for _, g := range all {
		state := g.State.String()
		if _, known := wanted[state]; !known {
			wanted[state] = passesFilter(state, q.StatesFilter)
		}
		if wanted[state] {
			response.Groups = append(response.Groups,
				kmsg.ListGroupsResponseGroup{Group: g.Name, ProtocolType: g.ProtocolType, GroupState: state, GroupType: groupType})
		}
	}
	return response, nil
}

// passesFilter ignores case. An empty filter passes everything.
func passesFilter(word string, filter []string) bool {
	return len(filter) == 0 || slices.ContainsFunc(filter, func(wanted string) bool { return strings.EqualFold(wanted, word) })
}

func deleteGroups(r *request, q *kmsg.DeleteGroupsRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrDeleteGroupsResponse()
	for _, name := range q.Groups {
		if r.conn.ctx.Err() != nil {
			return nil, r.conn.ctx.Err()
		}
		group, err := r.call.KafkaGroup(name)
		if err == nil {
			err = group.Delete()
		}
		response.Groups = append(response.Groups, kmsg.DeleteGroupsResponseGroup{Group: name, ErrorCode: r.groupCodeOf(err)})
	}
	return response, nil
}
