package kafka

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/kafkatest"
)

// rawTransactor makes transactions by hand on a single node. It writes to orders, and commits the group g's offset in orders/0.
type rawTransactor struct {
	*kafkatest.Transactor
	r    *rig
	conn *kafkatest.Conn
}

func (r *rig) rawConn() *kafkatest.Conn {
	conn := &kafkatest.Conn{Conn: must(net.Dial("tcp", r.nodes[0].address)), Timeout: patience}
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) rawTransactor(id string, timeout time.Duration) *rawTransactor {
	r.t.Helper()
	p := &rawTransactor{r: r, conn: r.rawConn()}
	p.Transactor = kafkatest.NewTransactor(id, p.send(kafkatest.Init(id, timeout), nil).(*kmsg.InitProducerIDResponse))
	return p
}

// send dials again and waits out the elections after a restart, and checks the answer's code.
func (p *rawTransactor) send(q kmsg.Request, want *kerr.Error) (answer kmsg.Response) {
	p.r.t.Helper()
	p.r.eventually("the node leads", func() bool {
		var err error
		answer, err = kafkatest.Do[kmsg.Response](p.conn, q)
		if err != nil {
			p.conn = p.r.rawConn()
			return false
		}
		code := kafkatest.ErrorCode(answer)
		return code != kerr.NotCoordinator.Code && code != kerr.NotLeaderForPartition.Code
	})
	wantCode(p.r.t, kmsg.NameForKey(q.Key()), kafkatest.ErrorCode(answer), want)
	return answer
}

// begin writes the number into both partitions, and stages it as the offset.
func (p *rawTransactor) begin(n int64) {
	p.r.t.Helper()
	p.send(p.AddPartitions("orders", 0, 1), nil)
	for index := range 2 {
		p.send(p.Produce("orders", index, kmsg.Record{Value: fmt.Append(nil, n)}), nil)
	}
	p.send(p.AddGroup("g"), nil)
	p.send(p.CommitOffsets("g", "orders", map[int]int64{0: n}), nil)
}

// visible returns the values that HTTP shows in both partitions, and the stable commit.
func (r *rig) visible() string {
	r.t.Helper()
	var values [2][]int
	for index := range values {
		var page struct{ Records []struct{ Value int } }
		status, body := r.http("GET", fmt.Sprintf("/v1/topics/orders/partitions/%d/records?limit=100000", index), "")
		if err := json.Unmarshal([]byte(body), &page); err != nil || status != 200 {
			r.t.Fatal(status, body)
		}
		for _, record := range page.Records {
			values[index] = append(values[index], record.Value)
		}
	}
	conn := r.rawConn()
	defer conn.Close()
	commit := must(kafkatest.Do[*kmsg.OffsetFetchResponse](conn, kafkatest.StableOffset("g", "orders", 0))).Topics[0].Partitions[0]
	if commit.ErrorCode != 0 {
		return fmt.Sprint(values, " ", kerr.TypedErrorForCode(commit.ErrorCode).Message)
	}
	return fmt.Sprint(values, " ", commit.Offset)
}

func (r *rig) wantVisible(want string) {
	r.t.Helper()
	if got := r.visible(); got != want {
		r.t.Fatalf("readers see %s, want %s", got, want)
	}
}

func startOrders(t *testing.T, opts options) *rig {
	t.Parallel()
	r := startRig(t, opts)
	r.createTopic("orders", 2)
	return r
}

func TestTransactionShowsWholeOnceItsEndIsAnswered(t *testing.T) {
	r := startOrders(t, options{})
	p := r.rawTransactor("pay", time.Hour)
	p.send(kafkatest.Init("pay", time.Hour+time.Millisecond), kerr.InvalidTransactionTimeout)
	p.send(kafkatest.Init("", time.Hour), kerr.InvalidRequest)
	p.begin(1)
	r.wantVisible("[[] []] UNSTABLE_OFFSET_COMMIT")
	// As Flink does, another process commits, and again.
	p.conn = r.rawConn()
	p.send(p.End(true), nil)
	r.wantVisible("[[1] [1]] 1")
	p.send(p.End(true), nil)
	p.send(p.End(false), kerr.InvalidTxnState)

	p.begin(2)
	p.send(p.End(false), nil)
	r.wantVisible("[[1] [1]] 1")

	p.begin(3)
	successor := r.rawTransactor("pay", time.Hour)
	r.wantVisible("[[1] [1]] 1")
	successor.begin(4)
	p.send(p.Produce("orders", 0, kmsg.Record{}), kerr.InvalidProducerEpoch)
	p.send(p.CommitOffsets("g", "orders", map[int]int64{0: 3}), kerr.InvalidProducerEpoch)
	p.send(p.End(true), kerr.ProducerFenced)
	successor.send(successor.End(true), nil)
	r.wantVisible("[[1 4] [1 4]] 4")

	successor.begin(5)
	r.asAdmin(func(call *broker.Call) error { return call.Topics().Delete("orders") })
	successor.send(successor.End(true), nil)
}

func TestLateEndDoesNotCommitTheNextTransaction(t *testing.T) {
	r := startOrders(t, options{})
	p := r.rawTransactor("pay", time.Hour)
	p.begin(1)
	abandoned := p.conn
	p.conn = r.rawConn()
	p.send(p.End(true), nil)
	p.begin(2)
	if answer, err := kafkatest.Do[*kmsg.EndTxnResponse](abandoned, p.End(true)); err == nil {
		t.Errorf("the late request got %+v", answer)
	}
	p.send(p.End(false), nil)
	r.wantVisible("[[1] [1]] 1")
}

func TestTransactionTimesOut(t *testing.T) {
	r := startOrders(t, options{})
	p := r.rawTransactor("pay", time.Millisecond)
	p.send(p.AddPartitions("orders", 0), nil)
	r.eventually("it is aborted", func() bool {
		_, list := r.http("GET", "/v1/transactions", "")
		return strings.Contains(list, `"transactions":[]`)
	})
	p.send(p.End(true), kerr.ProducerFenced)
}

func TestOperatorSeesAndAbortsATransaction(t *testing.T) {
	r := startOrders(t, options{})
	const id = "pay 100%/é"
	p := r.rawTransactor(id, time.Hour)
	p.begin(1)
	r.rawTransactor("idle", time.Hour)
	_, list := r.http("GET", "/v1/transactions", "")
	for _, want := range []string{`[{"id":"pay 100%/é","state":"open"`, `"timeout":"1h"`, `{"topic":"orders","partition":1}],"groups":["g"]}],`} {
		if !strings.Contains(list, want) {
			t.Errorf("the list lacks %s: %s", want, list)
		}
	}
	client := r.client()
	described := ask[*kmsg.DescribeTransactionsResponse](r, client, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id, "idle", "none"}})
	if d := described.TransactionStates; d[0].State != "Ongoing" || len(d[0].Topics[0].Partitions) != 2 || d[1].State != "Empty" || d[2].ErrorCode != kerr.TransactionalIDNotFound.Code {
		t.Errorf("got %+v", d)
	}
	listed := ask[*kmsg.ListTransactionsResponse](r, client, &kmsg.ListTransactionsRequest{StateFilters: []string{"Ongoing", "Odd"}, DurationFilterMillis: -1})
	if len(listed.TransactionStates) != 1 || listed.TransactionStates[0].ProducerID != p.Producer || len(listed.UnknownStateFilters) != 1 {
		t.Errorf("got %+v", listed)
	}
	topics := []kmsg.DescribeProducersRequestTopic{{Topic: "orders", Partitions: []int32{1}}}
	producers := ask[*kmsg.DescribeProducersResponse](r, client, &kmsg.DescribeProducersRequest{Topics: topics}).Topics[0].Partitions[0].ActiveProducers
	if len(producers) != 1 || producers[0].ProducerID != p.Producer || producers[0].CurrentTxnStartOffset != 0 {
		t.Errorf("got %+v", producers)
	}

	for range 2 {
		if status, body := r.http("DELETE", "/v1/transactions/"+url.PathEscape(id), ""); status != 204 {
			t.Fatal(status, body)
		}
		r.wantVisible("[[] []] -1")
	}
	p.send(p.End(true), kerr.ProducerFenced)
}

func TestTransactionNeedsEachOfItsGrants(t *testing.T) {
	r := startOrders(t, options{broker: broker.Config{AdminToken: adminSecret}})
	p := kafkatest.NewTransactor("pay", must(kafkatest.Init("pay", time.Hour).RequestWith(r.ctx(), r.client())))
	noID := r.clientAs(r.token("no-id", "produce *", "group *", "transaction other"))
	onlyID := r.clientAs(r.token("only-id", "transaction pay*"))
	all := r.clientAs(r.token("all", "transaction pay", "produce orders", "group g"))
	for _, step := range []struct {
		request    kmsg.Request
		withOnlyID *kerr.Error
	}{
		{p.AddPartitions("orders", 0), kerr.TopicAuthorizationFailed},
		{p.AddGroup("g"), kerr.GroupAuthorizationFailed},
		{p.CommitOffsets("g", "orders", map[int]int64{0: 1}), kerr.GroupAuthorizationFailed},
	} {
		for client, want := range map[*kgo.Client]*kerr.Error{noID: kerr.TransactionalIDAuthorizationFailed, onlyID: step.withOnlyID, all: nil} {
			wantCode(t, kmsg.NameForKey(step.request.Key()), kafkatest.ErrorCode(ask[kmsg.Response](r, client, step.request)), want)
		}
	}
	for _, request := range []kmsg.Request{kafkatest.Init("pay", time.Hour), p.End(true)} {
		wantCode(t, kmsg.NameForKey(request.Key()), kafkatest.ErrorCode(ask[kmsg.Response](r, noID, request)), kerr.TransactionalIDAuthorizationFailed)
	}
	if listed := ask[*kmsg.ListTransactionsResponse](r, noID, kmsg.NewPtrListTransactionsRequest()); len(listed.TransactionStates) != 0 {
		t.Errorf("a stranger sees %+v", listed)
	}
	if _, list := r.httpAs(r.token("lister", "transaction pay"), "GET", "/v1/transactions", ""); !strings.Contains(list, `"partitions":[],"groups":[]`) {
		t.Errorf("a token with no topic and no group sees %s", list)
	}
}

func TestOpenTransactionOutlivesARestartButNoRecovery(t *testing.T) {
	r := startOrders(t, options{})
	n := r.nodes[0]
	p := r.rawTransactor("pay", time.Hour)
	p.begin(1)
	n.restart()
	p.send(p.End(true), nil)
	r.wantVisible("[[1] [1]] 1")

	p.begin(2)
	// The recovered node's partition also has a transaction that its coordinator never heard of.
	orders := must(n.node.Metadata().Topic("orders"))
	stray := cluster.Transaction{Producer: 7, Serial: 1}
	if err := n.node.OpenTransaction(r.ctx(), []meta.Partition{{Topic: orders}}, stray, "stray")[0]; err != nil {
		t.Fatal(err)
	}
	n.stop()
	if err := offline.Recover(n.config.DataDir, true, io.Discard); err != nil {
		t.Fatal(err)
	}
	n.start()
	r.eventually("nothing is open", func() bool {
		found := n.node.OpenTransactions(r.ctx(), orders.All()[:1])[0]
		return found.Err == nil && len(found.Open) == 0 && r.visible() == "[[1] [1]] 1"
	})
	p.send(p.End(true), kerr.ProducerFenced)
	p = r.rawTransactor("pay", time.Hour)
	p.begin(3)
	p.send(p.End(true), nil)
	r.wantVisible("[[1 3] [1 3]] 3")
}

// A backup that pinned the group logs before a transaction, and failed to hold it back, must find that out.
func TestBackupNoticesATransactionThatSlippedThrough(t *testing.T) {
	r := startOrders(t, options{})
	p := r.rawTransactor("pay", time.Hour)
	client := groups.NewClient(r.nodes[0].node, groups.Memory{})
	slipped := func() (logs int) {
		for slot := range meta.GroupLogs {
			if !must(client.HeldBackSteps(r.ctx(), meta.Groups.Log(slot), 0)) {
				logs++
			}
		}
		return logs
	}
	before := slipped()
	p.begin(1)
	if after := slipped(); before != 0 || after != 2 {
		t.Errorf("%d logs and then %d have let something out, want none and then the id's and the group's", before, after)
	}
}

// Backups are taken while transactions commit. Each must hold the records and the offset of the same ones.
func TestBackupHoldsWholeKafkaTransactions(t *testing.T) {
	r := startOrders(t, options{})
	p := r.rawTransactor("pay", time.Hour)
	backups := make([]bytes.Buffer, 5)
	taken := 0
	for n := int64(1); taken < len(backups); n++ {
		p.begin(n)
		var ending sync.WaitGroup
		ending.Go(func() {
			time.Sleep(time.Duration(taken) * 300 * time.Microsecond)
			r.asAdmin(func(call *broker.Call) error { return call.Cluster().Backup(&backups[taken]) })
		})
		p.send(p.End(true), nil)
		ending.Wait()
		taken++
	}
	node := r.nodes[0]
	var committed []int
	for i := range backups {
		node.config.DataDir = filepath.Join(t.TempDir(), "data")
		if err := offline.Restore(node.config.DataDir, &backups[i], io.Discard); err != nil {
			t.Fatal(err)
		}
		node.restart()
		r.eventually("nothing is open", func() bool {
			_, list := r.http("GET", "/v1/transactions", "")
			return strings.Contains(list, `"transactions":[]`)
		})
		without := fmt.Sprint([2][]int{committed, committed}, " ", append([]int{-1}, committed...)[i])
		committed = append(committed, i+1)
		with := fmt.Sprint([2][]int{committed, committed}, " ", i+1)
		if got := r.visible(); got != with && got != without {
			t.Errorf("backup %d has %s, want %s or %s", i, got, with, without)
		}
	}
	node.stop() // before its directory is removed
}
