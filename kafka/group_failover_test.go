package kafka

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/cluster/offline"
)

// stillStable waits until a coordinator answers the member's heartbeat, and checks that it needs no new round.
func (m *rawMember) stillStable() {
	m.r.t.Helper()
	var code int16
	m.r.eventually("a coordinator answers", func() bool {
		a, err := (&kmsg.HeartbeatRequest{Group: m.group, MemberID: m.id, Generation: m.generation}).RequestWith(m.r.ctx(), m.client)
		if err != nil {
			return false
		}
		code = a.ErrorCode
		return !kerr.IsRetriable(kerr.ErrorForCode(code))
	})
	wantCode(m.r.t, "heartbeat", code, nil)
}

func (m *rawMember) coordinator() *testNode {
	found := must((&kmsg.FindCoordinatorRequest{CoordinatorKey: m.group}).RequestWith(m.r.ctx(), m.client))
	for _, n := range m.r.nodes {
		if self, _ := n.node.Nodes(); int32(self) == found.NodeID {
			return n
		}
	}
	m.r.t.Fatalf("the coordinator is %+v", found)
	return nil
}

func TestKafkaGroupNeedsNoRoundAfterFailover(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{nodes: 3})
	r.createTopic("orders", 2)
	m := r.rawMember("g")
	r.eventually("the cluster has switched Kafka's groups on", func() bool {
		a, err := (&kmsg.FindCoordinatorRequest{CoordinatorKey: "g"}).RequestWith(r.ctx(), m.client)
		return err == nil && a.ErrorCode == 0
	})
	m.join()
	wantCode(t, "commit", m.commit("orders", 7, "note"), nil)

	m.coordinator().stop()
	m.stillStable()
	if got := m.committed(); got != "7 note" {
		t.Errorf("the commit is %s", got)
	}
	wantCode(t, "commit", m.commit("orders", 8, ""), nil)
}

func TestKafkaGroupOutlivesRestartAndRestore(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("orders", 2)
	m := r.rawMember("a b/c")
	m.join()
	wantCode(t, "commit", m.commit("orders", 7, "note"), nil)
	n := r.nodes[0]
	var backup bytes.Buffer
	if err := n.node.Backup(r.ctx(), &backup); err != nil {
		t.Fatal(err)
	}
	restored := filepath.Join(t.TempDir(), "data")
	if err := offline.Restore(restored, &backup, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{n.config.DataDir, restored} {
		n.config.DataDir = dir
		n.restart()
		m.client = r.client()
		m.stillStable()
		if got, d := m.committed(), m.describe(); got != "7 note" || !strings.Contains(string(d.Members[0].MemberAssignment), "orders") {
			t.Errorf("the commit is %s, and the group %+v", got, d)
		}
	}
	n.stop() // before its directory is removed
}
