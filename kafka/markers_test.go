package kafka

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/internal/record"
)

// stage plays a coordinator and its producers on partition 0 of the topic t. A producer's transactional id is its number.
type stage struct {
	*rig
	// sequences has the next of each producer and epoch.
	sequences map[[2]int64]int32
}

func newStage(t *testing.T, opts options, settings meta.SettingsPatch) stage {
	// The real coordinators would abort the stage's transactions, which they do not know.
	opts.groups.FirstStrayCheck = time.Hour
	r := startRig(t, opts)
	settings.Partitions = new(1)
	r.createTopicWith("t", settings)
	r.eventually("every node knows the topic", func() bool {
		_, err := r.nodes[len(r.nodes)-1].node.Metadata().Topic("t")
		return err == nil
	})
	return stage{r, map[[2]int64]int32{}}
}

func (s stage) partitions() []meta.Partition {
	return must(s.nodes[0].node.Metadata().Topic("t")).All()
}

// node returns the partition's leader, or if it can one that is not.
func (s stage) node(leading bool) (found *testNode) {
	s.eventually("a node leads", func() bool {
		for _, n := range s.nodes {
			if len(s.nodes) == 1 && !leading || (n.node.CheckLeads(s.partitions()[0]) == nil) == leading {
				found = n
			}
		}
		return found != nil
	})
	return found
}

func (s stage) open(t cluster.Transaction) {
	s.t.Helper()
	if err := s.node(false).node.OpenTransaction(s.ctx(), s.partitions(), t, fmt.Sprint(t.Producer))[0]; err != nil {
		s.t.Fatal(err)
	}
}

func (s stage) end(t cluster.Transaction, how cluster.Ending) {
	s.t.Helper()
	if err := s.node(false).node.EndTransaction(s.ctx(), s.partitions(), t, how)[0]; err != nil {
		s.t.Fatal(err)
	}
}

func askLeader[A kmsg.Response](s stage, q kmsg.Request) A {
	return must(kafkatest.Do[A](s.node(true).dial(), q))
}

// writeAs returns the offset of a record with the key k, or the name of an error.
func (s stage) writeAs(id string, t cluster.Transaction, value string) (word string) {
	of := [2]int64{t.Producer, int64(t.Epoch)}
	b := kafkatest.NewBatch(t.Producer, s.sequences[of], kmsg.Record{Key: []byte("k"), Value: fmt.Appendf(nil, "%q", value)})
	b.Attributes = 1 << 4
	b.ProducerEpoch = t.Epoch
	q := kafkatest.Produce("t", 0, kafkatest.Encode(b))
	q.TransactionID = &id
	s.eventually("the leader answers", func() bool {
		answer := askLeader[*kmsg.ProduceResponse](s, q).Topics[0].Partitions[0]
		word = wordOf(answer.ErrorCode, answer.BaseOffset)
		if answer.ErrorCode == 0 {
			s.sequences[of]++
		}
		return answer.ErrorCode != kerr.NotLeaderForPartition.Code
	})
	return word
}

func (s stage) write(t cluster.Transaction, value string) string {
	return s.writeAs(fmt.Sprint(t.Producer), t, value)
}

func (s stage) want(got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Fatalf("got  %s\nwant %s", got, want)
	}
}

// fetched words each batch as offset:producer/epoch, with what it is, and then the ends and the aborted transactions.
func (s stage) fetched(isolation int8, from int64) (text string) {
	q := kafkatest.Fetch("t", 0, from, 0)
	q.IsolationLevel = isolation
	var p kmsg.FetchResponseTopicPartition
	s.eventually("the leader answers", func() bool {
		p = askLeader[*kmsg.FetchResponse](s, q).Topics[0].Partitions[0]
		return p.ErrorCode == 0
	})
	for _, b := range must(kafkatest.Batches(p.RecordBatches)) {
		kind := map[int16]string{0: "plain", 1 << 4: "data"}[b.Attributes]
		if b.Attributes == 1<<4|1<<5 {
			kind = map[string]string{"\x00\x00\x00\x00": "abort", "\x00\x00\x00\x01": "commit"}[string(must(kafkatest.Records(b))[0].Key)]
		}
		text += fmt.Sprintf("%d:%s:%d/%d ", b.FirstOffset, kind, b.ProducerID, b.ProducerEpoch)
	}
	text += fmt.Sprintf("stable %d end %d", p.LastStableOffset, p.HighWatermark)
	for _, a := range p.AbortedTransactions {
		text += fmt.Sprintf(" aborted %d@%d", a.ProducerID, a.FirstOffset)
	}
	return text
}

func (s stage) listedEnd(isolation int8) string {
	partitions := []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: latestOffset}}
	q := &kmsg.ListOffsetsRequest{Version: 4, IsolationLevel: isolation, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: "t", Partitions: partitions}}}
	answer := askLeader[*kmsg.ListOffsetsResponse](s, q).Topics[0].Partitions[0]
	return wordOf(answer.ErrorCode, answer.Offset)
}

type httpPage struct {
	Records []struct{ Value string }
	Next    int64 `json:"next_offset"`
	End     int64 `json:"log_end_offset"`
}

// page gives the values of an HTTP answer with its next offset and its end, or else its status.
func (s stage) page(method, path, body string) (text string) {
	status, answer := s.httpAs("", method, path, body)
	var p httpPage
	if status != 200 || json.Unmarshal([]byte(answer), &p) != nil {
		return fmt.Sprint(status)
	}
	for _, r := range p.Records {
		text += r.Value + " "
	}
	return text + fmt.Sprintf("next %d end %d", p.Next, p.End)
}

func (s stage) read(query string) string {
	return s.page("GET", "/v1/topics/t/partitions/0/records"+query, "")
}

func (s stage) plain(value string) {
	s.t.Helper()
	if status, answer := s.http("POST", "/v1/topics/t/records", fmt.Sprintf(`{"key":"k","value":%q}`, value)); status >= 300 {
		s.t.Fatal(answer)
	}
}

func TestReadersOfEachKindSeeWhatIsCommitted(t *testing.T) {
	t.Parallel()
	s := newStage(t, options{nodes: 3}, meta.SettingsPatch{})
	first := cluster.Transaction{Producer: 7, Serial: 1}
	s.open(first)
	s.want(s.write(first, "aborted"), "0")
	s.plain("plain")
	s.want(s.fetched(readCommitted, 0), "stable 0 end 2")
	s.want(s.fetched(readCommitted, 2), "stable 0 end 2")
	s.want(s.fetched(0, 0), "0:data:7/0 1:plain:-1/-1 stable 0 end 2")
	s.want(s.listedEnd(readCommitted)+s.listedEnd(0), "02")
	listed := s.node(false).node.OpenTransactions(s.ctx(), s.partitions())[0]
	if b := s.node(false).node.Bounds(s.ctx(), s.partitions())[0]; len(listed.Open) != 1 || listed.Open[0].Transaction != first || b.End != 0 || b.Written != 2 {
		t.Fatalf("a follower's node got %+v and %+v", listed, b)
	}
	for query, want := range map[string]string{
		"?offset=0": "next 0 end 0", "?offset=2": "next 2 end 0", "?offset=3": "416", "?from=latest": "next 0 end 0", "?last=5": "next 0 end 0",
		"?from=-1h": "next 0 end 0", "/0": "503", "/1": "503", "/2": "416",
	} {
		s.want(query+" "+s.read(query), query+" "+want)
	}

	waited := make(chan string)
	go func() { waited <- s.read("?offset=1&wait=30s") }()
	s.eventually("the fetch waits", func() bool { return s.nodes[0].broker.Usage().Waits == 1 })
	s.end(first, cluster.Abort)
	s.want(<-waited, "plain next 3 end 3")

	second := cluster.Transaction{Producer: 7, Serial: 2}
	s.open(second)
	s.want(s.write(second, "committed"), "3")
	s.end(second, cluster.Commit)
	all := "0:data:7/0 1:plain:-1/-1 2:abort:7/0 3:data:7/0 4:commit:7/0 stable 5 end 5"
	s.want(s.fetched(readCommitted, 0), all+" aborted 7@0")
	s.want(s.fetched(0, 0), all)
	s.want(s.fetched(readCommitted, 4), "4:commit:7/0 stable 5 end 5")
	for query, want := range map[string]string{
		"?offset=0": "plain committed next 5 end 5", "?last=1": "committed next 5 end 5", "?last=2": "plain committed next 5 end 5",
		"?offset=4": "next 5 end 5", "/0": "404", "/2": "404",
	} {
		s.want(query+" "+s.read(query), query+" "+want)
	}
	for i, r := range s.consume("t", 2, kgo.FetchIsolationLevel(kgo.ReadCommitted())) {
		s.want(string(r.Value), []string{`"plain"`, `"committed"`}[i])
	}

	s.want(s.page("POST", "/v1/groups/g/members/m/poll", `{"topics":["t"],"wait":"10s"}`), "plain committed next 0 end 0")
	s.http("PUT", "/v1/queues/q", `{"topic":"t"}`)
	s.want(s.page("POST", "/v1/queues/q/receive", `{"limit":10,"wait":"10s"}`), "plain committed next 0 end 0")
	for offset, lag := range map[int]int{3: 2, 4: 0} {
		s.http("POST", "/v1/groups/idle/reset", fmt.Sprintf(`{"offsets":[{"topic":"t","partition":0,"offset":%d}]}`, offset))
		if _, answer := s.http("GET", "/v1/groups/idle", ""); !strings.Contains(answer, fmt.Sprintf(`"lag":%d`, lag)) {
			t.Errorf("at offset %d the lag is not %d: %s", offset, lag, answer)
		}
	}
}

func TestLateAndRepeatedRequestsLeaveOtherTransactionsAlone(t *testing.T) {
	t.Parallel()
	s := newStage(t, options{}, meta.SettingsPatch{})
	first := cluster.Transaction{Producer: 7, Serial: 1}
	s.want(s.write(first, "early"), "INVALID_TXN_STATE")
	s.open(first)
	s.open(first)
	s.want(s.writeAs("another id", first, "forged"), "INVALID_TXN_STATE")
	s.want(s.writeAs("", first, "nameless"), "TRANSACTIONAL_ID_AUTHORIZATION_FAILED")
	s.want(s.write(first, "a"), "0")

	successor := cluster.Transaction{Producer: 7, Epoch: 1, Serial: 2}
	if s.nodes[0].node.EndTransaction(s.ctx(), s.partitions(), successor, cluster.Commit)[0] == nil {
		t.Fatal("a later transaction's marker was taken while an earlier one is open")
	}
	s.end(first, cluster.AbortAndFence)
	s.nodes[0].restart()
	s.end(first, cluster.AbortAndFence)
	s.open(first)
	s.want(s.write(first, "zombie"), "INVALID_PRODUCER_EPOCH")

	s.open(successor)
	s.want(s.write(first, "zombie"), "INVALID_PRODUCER_EPOCH")
	s.want(s.write(successor, "b"), "2")
	s.nodes[0].restart()
	s.end(first, cluster.Abort)
	s.want(s.write(successor, "c"), "3")
	s.end(successor, cluster.Commit)
	s.want(s.write(successor, "late"), "INVALID_TXN_STATE")

	overtaken := cluster.Transaction{Producer: 7, Epoch: 1, Serial: 3}
	s.end(overtaken, cluster.Abort)
	s.open(overtaken)
	s.want(s.write(overtaken, "late"), "INVALID_TXN_STATE")
	s.want(s.read("?offset=0"), "b c next 6 end 6")
	s.want(s.fetched(readCommitted, 0), "0:data:7/0 1:abort:7/1 2:data:7/1 3:data:7/1 4:commit:7/1 5:abort:7/1 stable 6 end 6 aborted 7@0")
}

func TestAKeyHasOnlyCommittedRecordsAlsoAfterARestore(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]meta.SettingsPatch{"compacted": {Compact: new(true)}, "indexed": {IndexKeys: new(true)}} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, options{}, settings)
			wantLatest := func(value string) {
				t.Helper()
				if _, answer := s.http("GET", "/v1/topics/t/latest?key=k", ""); !strings.Contains(answer, `"value":"`+value+`"`) {
					t.Fatalf("the latest is not %s: %s", value, answer)
				}
			}
			appendAfter := func(offset int) string {
				status, _ := s.http("POST", fmt.Sprint("/v1/topics/t/records?expected_key_offset=", offset), `{"key":"k","value":"appended"}`)
				return fmt.Sprint(status)
			}
			s.plain("first")
			aborted, open := cluster.Transaction{Producer: 7}, cluster.Transaction{Producer: 8}
			s.open(aborted)
			s.want(s.write(aborted, "aborted"), "1")
			wantLatest("first")
			s.want(appendAfter(0), "503")
			s.end(aborted, cluster.Abort)
			wantLatest("first")
			s.want(appendAfter(1), "409")
			s.want(appendAfter(0), "200")
			s.open(open)
			s.want(s.write(open, "open"), "4")

			n := s.nodes[0]
			var backup bytes.Buffer
			n.config.DataDir = filepath.Join(t.TempDir(), "data")
			defer func() { n.stop() }() // before its directory is removed
			if err := errors.Join(n.node.Backup(s.ctx(), &backup), offline.Restore(n.config.DataDir, &backup, io.Discard)); err != nil {
				t.Fatal(err)
			}
			n.restart()
			wantLatest("appended")
			s.end(open, cluster.Abort)
			s.want(s.read("?key=k&offset=1"), "appended next 6 end 6")
		})
	}
}

func TestAReaderOfUncommittedRecordsIsWokenByThem(t *testing.T) {
	t.Parallel()
	s := newStage(t, options{}, meta.SettingsPatch{})
	open := cluster.Transaction{Producer: 7}
	s.open(open)
	conn := s.node(true).dial()
	waiting := kafkatest.Fetch("t", 0, 0, time.Minute)
	_ = conn.Send(waiting)
	s.eventually("the fetch waits", func() bool { return s.nodes[0].broker.Usage().Waits == 1 })
	s.want(s.write(open, "a"), "0")
	s.want(counts(must(kafkatest.Receive[*kmsg.FetchResponse](conn, waiting))), "1")
}

func TestAnAnswerEndsWhereAnAbortMarkerIsMissing(t *testing.T) {
	records := func(at record.Offset, aborted bool) (s broker.Span) {
		s.Producer, s.First, s.Base, s.End, s.Aborted = 7, at, at, at+1, aborted
		return s
	}
	var read broker.PartitionRead
	read.Spans, read.Next = []broker.Span{records(0, true), records(2, false)}, 3
	if aborted := listAborted(&read); len(aborted) != 1 || read.Next != 2 {
		t.Fatalf("the client would drop the committed record: aborted %v, next %d", aborted, read.Next)
	}
}
