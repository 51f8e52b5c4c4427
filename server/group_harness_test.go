package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/brocklog/brock/server/api"
)

// groupScene is one test's own topic and group, which share a name.
type groupScene struct {
	*site
	name, topic, group string
}

// inGroupScenes runs each test with a new topic of that many partitions, on one node and on three.
func inGroupScenes(t *testing.T, partitions int, tests map[string]func(*testing.T, groupScene)) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(t, newGroupScene(s.in(t), name, partitions)) })
		}
	})
}

func newGroupScene(s *site, name string, partitions int) groupScene {
	return groupScene{s, name, s.createTopic(name, fmt.Sprintf(`{"partitions":%d}`, partitions)), "/v1/groups/" + name}
}

// fill adds n records to each of the partitions.
func (g groupScene) fill(n int, partitions ...int) {
	g.t.Helper()
	var records []string
	for _, p := range partitions {
		records = append(records, slices.Repeat([]string{fmt.Sprintf(`{"partition":%d,"value":1}`, p)}, n)...)
	}
	g.post(g.topic+"/records", `{"records":[`+strings.Join(records, ",")+`]}`).is(200)
}

func (g groupScene) describe() api.Group {
	g.t.Helper()
	return parsed[api.Group](g.get(g.group).is(200))
}

// commitsAre compares the commits, written as "partition@offset ...".
func (g groupScene) commitsAre(want string) {
	g.t.Helper()
	var got []string
	for _, c := range parsed[api.OffsetList](g.get(g.group + "/commits").is(200)).Offsets {
		got = append(got, fmt.Sprintf("%d@%d", c.Partition, c.Offset))
	}
	if strings.Join(got, " ") != want {
		g.t.Fatalf("the commits are %v, want %s", got, want)
	}
}

func (g groupScene) offset(partition int, offset int64) string {
	return fmt.Sprintf(`"offsets":[{"topic":%q,"partition":%d,"offset":%d}]`, g.name, partition, offset)
}

// groupMember is a consumer that carries the cursor of its last poll.
type groupMember struct {
	groupScene
	path string
	last api.PollResult
}

func (g groupScene) member(name string) *groupMember {
	return &groupMember{groupScene: g, path: g.group + "/members/" + name}
}

// body is a JSON object of the cursor and the fields.
func (m *groupMember) body(fields ...string) string {
	if m.last.Cursor != "" {
		fields = append(fields, fmt.Sprintf(`"cursor":%q`, m.last.Cursor))
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (m *groupMember) try(fields ...string) reply {
	m.t.Helper()
	return m.post(m.path+"/poll", m.body(append(fields, fmt.Sprintf(`"topics":[%q]`, m.name))...))
}

func (m *groupMember) poll(fields ...string) *groupMember {
	m.t.Helper()
	m.last = parsed[api.PollResult](m.try(fields...).is(200))
	return m
}

// copy is the member as it is now, for using its cursor later.
func (m *groupMember) copy() *groupMember { c := *m; return &c }

// got compares the last poll's records, written as "partition@offset ...".
func (m *groupMember) got(want string) *groupMember {
	m.t.Helper()
	var got []string
	for _, r := range m.last.Records {
		got = append(got, fmt.Sprintf("%d@%d", r.Partition, r.Offset))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		m.t.Fatalf("%s got %v, want %s", m.path, got, want)
	}
	return m
}

func (m *groupMember) holds(n int) *groupMember {
	m.t.Helper()
	if len(m.last.Assignment) != n {
		m.t.Fatalf("%s holds %v, want %d partitions", m.path, m.last.Assignment, n)
	}
	return m
}

func (m *groupMember) commit(fields ...string) reply {
	m.t.Helper()
	return m.post(m.group+"/commits", m.body(fields...))
}

func (m *groupMember) heartbeat() reply { m.t.Helper(); return m.post(m.path+"/heartbeat", m.body()) }

func (m *groupMember) leave() {
	m.t.Helper()
	m.do(http.MethodDelete, m.path+"?cursor="+m.last.Cursor, "").is(204)
}

// longPoll returns once the poll is waiting. The member must have nothing to read.
func (m *groupMember) longPoll(fields ...string) <-chan reply {
	m.t.Helper()
	waits := func() (n int64) {
		for _, node := range m.nodes {
			if node.server != nil {
				n += node.broker.Usage().Waits
			}
		}
		return n
	}
	before, answer, poller := waits(), make(chan reply, 1), m.copy()
	go func() {
		defer close(answer)
		answer <- poller.try(append(fields, `"wait":"50s"`)...)
	}()
	eventually(m.t, "the poll waits", func() bool { return waits() > before })
	return answer
}

func (m *groupMember) take(answer <-chan reply) *groupMember {
	m.t.Helper()
	m.last = parsed[api.PollResult]((<-answer).is(200))
	return m
}
