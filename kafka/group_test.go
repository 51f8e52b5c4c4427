package kafka

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
)

// rawMember speaks the group protocol by hand, to whichever node coordinates its group.
type rawMember struct {
	r          *rig
	client     *kgo.Client
	group, id  string
	generation int32
}

func (r *rig) rawMember(group string) *rawMember {
	return &rawMember{r: r, client: r.client(), group: group, generation: -1}
}

func (m *rawMember) tryJoin() int16 {
	q := kmsg.NewPtrJoinGroupRequest()
	q.Group, q.MemberID, q.ProtocolType, q.SessionTimeoutMillis = m.group, m.id, "consumer", 600_000
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"orders"}}
	q.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
	a := must(q.RequestWith(m.r.ctx(), m.client))
	m.id, m.generation = a.MemberID, a.Generation
	if a.ErrorCode == kerr.MemberIDRequired.Code {
		return m.tryJoin()
	}
	return a.ErrorCode
}

// join makes the member its group's only one, with partitions 0 and 1 of orders.
func (m *rawMember) join() {
	m.r.t.Helper()
	wantCode(m.r.t, "join", m.tryJoin(), nil)
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "orders", Partitions: []int32{0, 1}}}}
	q := &kmsg.SyncGroupRequest{Group: m.group, MemberID: m.id, Generation: m.generation}
	q.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: m.id, MemberAssignment: assignment.AppendTo(nil)}}
	wantCode(m.r.t, "sync", must(q.RequestWith(m.r.ctx(), m.client)).ErrorCode, nil)
}

func (m *rawMember) leave() {
	q := &kmsg.LeaveGroupRequest{Group: m.group, Members: []kmsg.LeaveGroupRequestMember{{MemberID: m.id}}}
	wantCode(m.r.t, "leave", must(q.RequestWith(m.r.ctx(), m.client)).Members[0].ErrorCode, nil)
	m.id, m.generation = "", -1
}

func (m *rawMember) commit(topic string, offset int64, metadata string) int16 {
	q := &kmsg.OffsetCommitRequest{Group: m.group, MemberID: m.id, Generation: m.generation}
	q.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, Metadata: &metadata}}}}
	return must(q.RequestWith(m.r.ctx(), m.client)).Topics[0].Partitions[0].ErrorCode
}

// committed returns the offset and metadata of orders/0.
func (m *rawMember) committed() string {
	q := &kmsg.OffsetFetchRequest{Group: m.group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "orders", Partitions: []int32{0}}}}
	a := must(q.RequestWith(m.r.ctx(), m.client))
	wantCode(m.r.t, "fetch commits", a.ErrorCode, nil)
	p := a.Topics[0].Partitions[0]
	return strings.TrimSpace(fmt.Sprint(p.Offset, " ", *p.Metadata))
}

func (m *rawMember) describe() kmsg.DescribeGroupsResponseGroup {
	return must((&kmsg.DescribeGroupsRequest{Groups: []string{m.group}}).RequestWith(m.r.ctx(), m.client)).Groups[0]
}

func (m *rawMember) deleteGroup() int16 {
	return must((&kmsg.DeleteGroupsRequest{Groups: []string{m.group}}).RequestWith(m.r.ctx(), m.client)).Groups[0].ErrorCode
}

func (m *rawMember) removeCommit() int16 {
	q := &kmsg.OffsetDeleteRequest{Group: m.group}
	q.Topics = []kmsg.OffsetDeleteRequestTopic{{Topic: "orders", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}}}
	return must(q.RequestWith(m.r.ctx(), m.client)).Topics[0].Partitions[0].ErrorCode
}

func wantCode(t testing.TB, what string, got int16, want error) {
	t.Helper()
	if err := kerr.ErrorForCode(got); fmt.Sprint(err) != fmt.Sprint(want) {
		t.Fatalf("%s: got %v, want %v", what, err, want)
	}
}

// wantHTTP returns the answer, which must have the status and hold each of the parts.
func (r *rig) wantHTTP(method, path, body string, status int, parts ...string) string {
	r.t.Helper()
	got, answer := r.http(method, path, body)
	for _, part := range parts {
		if !strings.Contains(answer, part) {
			r.t.Fatalf("%s %s: %d %s lacks %s", method, path, got, answer, part)
		}
	}
	if got != status {
		r.t.Fatalf("%s %s: %d %s, want %d", method, path, got, answer, status)
	}
	return answer
}

func (r *rig) fillOrders(count int) {
	for i := range count {
		r.wantHTTP("POST", "/v1/topics/orders/records", fmt.Sprintf(`{"partition":0,"value":%d}`, i), 200)
	}
}

func cursorOf(t testing.TB, answer string) string {
	var polled struct{ Cursor string }
	if err := json.Unmarshal([]byte(answer), &polled); err != nil {
		t.Fatal(err)
	}
	return polled.Cursor
}

func TestGroupHasOneKindOfMemberAndSharedCommits(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("orders", 2)
	r.fillOrders(5)
	for _, name := range []string{"billing", "a b/c", `50% "é"`, "%41"} {
		path := "/v1/groups/" + url.PathEscape(name)
		m := r.rawMember(name)
		m.join()
		wantCode(t, "commit", m.commit("orders", 2, "note"), nil)
		r.wantHTTP("GET", path, "", 200, `"name":`+string(must(json.Marshal(name))), `"state":"stable","lag":3`,
			`"partition":0,"member":"`+m.id+`","committed_offset":2`, `"partition":1,"member":"`+m.id)
		r.wantHTTP("GET", path+"/commits", "", 200, `"metadata":"note"`)
		r.wantHTTP("POST", path+"/members/w/poll", `{"topics":["orders"]}`, 409, "group_active")
		r.wantHTTP("POST", path+"/reset", `{"topic":"orders","to":"earliest"}`, 409, "group_active")
		r.wantHTTP("POST", path+"/commits", `{"offsets":[{"topic":"orders","partition":0,"offset":4}]}`, 409, "group_active")
		r.wantHTTP("DELETE", path, "", 409, "group_active")
		r.wantHTTP("DELETE", path+"/members/"+m.id, "", 409, "group_active")
		m.leave()

		cursor := cursorOf(t, r.wantHTTP("POST", path+"/members/w/poll", `{"topics":["orders"],"limit":2}`, 200, `"offset":2`, `"offset":3`))
		r.wantHTTP("POST", "/v1/transactions", fmt.Sprintf(`{"commit":{"group":%s,"cursor":%q}}`, must(json.Marshal(name)), cursor), 200)
		wantCode(t, "join beside a member that polls", m.tryJoin(), kerr.InconsistentGroupProtocol)
		wantCode(t, "commit beside it", m.commit("orders", 0, ""), kerr.UnknownMemberID)
		wantCode(t, "remove its commit", m.removeCommit(), kerr.GroupSubscribedToTopic)
		if d := m.describe(); d.State != "Stable" || d.Members[0].MemberID != "w" {
			t.Fatalf("Kafka's tools see %+v", d)
		}
		r.wantHTTP("DELETE", path+"/members/w", "", 204)
		if got := m.committed(); got != "4" {
			t.Fatalf("Kafka's clients go on at %s", got)
		}
	}
	r.wantHTTP("GET", "/v1/groups", "", 200, `"a b/c"`)
	// Only a Kafka client makes a group whose name is not plain.
	r.wantHTTP("POST", "/v1/groups/x%20y/members/w/poll", `{"topics":["orders"]}`, 400, "not a valid group name")
}

func TestKafkaCommitsGoAnywhere(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("orders", 2)
	r.fillOrders(3)
	m := r.rawMember("g")
	if got, state := m.committed(), m.describe().State; got != "-1" || state != "Dead" {
		t.Fatalf("a new group is at %s, and %s", got, state)
	}
	for _, offset := range []int64{2, 1, -1, 1<<63 - 1, 4} {
		wantCode(t, "commit", m.commit("orders", offset, ""), nil)
		if got := m.committed(); got != fmt.Sprint(offset) {
			t.Fatalf("committed %d, got %s", offset, got)
		}
		r.wantHTTP("GET", "/v1/groups/g", "", 200)
	}
	wantCode(t, "no such topic", m.commit("missing", 1, ""), kerr.UnknownTopicOrPartition)
	wantCode(t, "long metadata", m.commit("orders", 1, strings.Repeat("x", 4097)), kerr.OffsetMetadataTooLarge)

	// A member that polls waits at a commit past the end.
	r.wantHTTP("GET", "/v1/groups/g", "", 200, `"lag":0`)
	r.wantHTTP("POST", "/v1/groups/g/members/w/poll", `{"topics":["orders"],"wait":"50ms"}`, 200, `"records":[]`)
	r.fillOrders(2)
	r.wantHTTP("POST", "/v1/groups/g/members/w/poll", `{"topics":["orders"],"limit":1}`, 200, `"offset":4`)
	r.wantHTTP("DELETE", "/v1/groups/g/members/w", "", 204)

	m.join()
	r.wantHTTP("GET", "/v1/groups/g", "", 200, `"kafka":true`)
	wantCode(t, "an outsider's commit", r.rawMember("g").commit("orders", 0, ""), kerr.UnknownMemberID)
	wantCode(t, "remove a commit in use", m.removeCommit(), kerr.GroupSubscribedToTopic)
	wantCode(t, "delete a group in use", m.deleteGroup(), kerr.NonEmptyGroup)
	m.leave()
	wantCode(t, "remove a commit", m.removeCommit(), nil)
	if got := m.committed(); got != "-1" {
		t.Fatalf("the removed commit is %s", got)
	}
	wantCode(t, "delete", m.deleteGroup(), nil)
	wantCode(t, "delete again", m.deleteGroup(), kerr.GroupIDNotFound)
}

func TestKafkaGroupsNeedTheGroupGrant(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{broker: broker.Config{AdminToken: adminSecret}})
	r.createTopic("orders", 1)
	for _, name := range []string{"mine 1", "other"} {
		wantCode(t, "commit", r.rawMember(name).commit("orders", 0, ""), nil)
	}
	client := r.clientAs(r.token("app", "group mine*"))
	if listed := ask[*kmsg.ListGroupsResponse](r, client, &kmsg.ListGroupsRequest{}).Groups; len(listed) != 1 || listed[0].Group != "mine 1" {
		t.Errorf("listed %+v", listed)
	}
	commit := &kmsg.OffsetCommitRequest{Group: "other", Topics: []kmsg.OffsetCommitRequestTopic{{Topic: "orders", Partitions: make([]kmsg.OffsetCommitRequestTopicPartition, 1)}}}
	names := []string{"other"}
	for what, code := range map[string]int16{
		"find":     ask[*kmsg.FindCoordinatorResponse](r, client, &kmsg.FindCoordinatorRequest{CoordinatorKeys: names}).Coordinators[0].ErrorCode,
		"join":     ask[*kmsg.JoinGroupResponse](r, client, &kmsg.JoinGroupRequest{Group: "other"}).ErrorCode,
		"sync":     ask[*kmsg.SyncGroupResponse](r, client, &kmsg.SyncGroupRequest{Group: "other"}).ErrorCode,
		"beat":     ask[*kmsg.HeartbeatResponse](r, client, &kmsg.HeartbeatRequest{Group: "other"}).ErrorCode,
		"leave":    ask[*kmsg.LeaveGroupResponse](r, client, &kmsg.LeaveGroupRequest{Group: "other"}).ErrorCode,
		"commit":   ask[*kmsg.OffsetCommitResponse](r, client, commit).Topics[0].Partitions[0].ErrorCode,
		"fetch":    ask[*kmsg.OffsetFetchResponse](r, client, &kmsg.OffsetFetchRequest{Groups: []kmsg.OffsetFetchRequestGroup{{Group: "other"}}}).Groups[0].ErrorCode,
		"remove":   ask[*kmsg.OffsetDeleteResponse](r, client, &kmsg.OffsetDeleteRequest{Group: "other"}).ErrorCode,
		"describe": ask[*kmsg.DescribeGroupsResponse](r, client, &kmsg.DescribeGroupsRequest{Groups: names}).Groups[0].ErrorCode,
		"delete":   ask[*kmsg.DeleteGroupsResponse](r, client, &kmsg.DeleteGroupsRequest{Groups: names}).Groups[0].ErrorCode,
	} {
		wantCode(t, what, code, kerr.GroupAuthorizationFailed)
	}
}
