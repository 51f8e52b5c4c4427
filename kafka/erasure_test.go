package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
)

func (r *rig) awaitPurges() {
	r.eventually("the erasures are purged", func() bool { return r.nodes[0].node.Stats().PendingErasures == 0 })
}

func TestErasedRecordsLeaveACompressedBatch(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{nodes: 1, node: cluster.Config{CleanupInterval: time.Hour}})
	r.createTopic("t", 1)
	var records []*kgo.Record
	for _, key := range []string{"ada", "bob", "ada", "eve", "ada"} {
		records = append(records, &kgo.Record{Topic: "t", Key: []byte(key), Value: make([]byte, 500)})
	}
	producer := r.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	r.produce(producer, records...)
	r.wantHTTP("DELETE", "/v1/topics/t/records?key=ada", "", 204)
	r.produce(producer, &kgo.Record{Topic: "t", Key: []byte("ada")})

	got := r.consume("t", 3)
	if len(got) != 3 || got[0].Offset != 1 || got[1].Offset != 3 || got[2].Offset != 5 {
		t.Fatalf("got %d records, at %d, %d and %d", len(got), got[0].Offset, got[1].Offset, got[2].Offset)
	}
}

func TestErasureCoversAnOpenTransaction(t *testing.T) {
	t.Parallel()
	s := newStage(t, options{nodes: 1, node: cluster.Config{CleanupInterval: 100 * time.Millisecond}}, meta.SettingsPatch{})
	open := cluster.Transaction{Producer: 7, Serial: 1}
	s.open(open)
	s.want(s.write(open, "erased"), "0")
	s.wantHTTP("DELETE", "/v1/topics/t/records?key=k", "", 204)
	s.want(s.write(open, "later"), "1")
	s.want(s.fetched(0, 0), "1:data:7/0 stable 0 end 2")
	s.awaitPurges()
	s.end(open, cluster.Commit)
	s.want(s.fetched(1, 0), "1:data:7/0 2:commit:7/0 stable 3 end 3")
	s.want(s.page("GET", "/v1/topics/t/partitions/0/records", ""), "later next 3 end 3")
}
