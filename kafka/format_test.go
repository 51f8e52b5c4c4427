package kafka

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/engine"
)

var writeSample = flag.Bool("write-sample", false, "write the current format's sample directory and backup to testdata")

// firstFormat is the first that holds what comes by Kafka's protocol.
const firstFormat = 2

const sampleConfigs = "cleanup.policy=compact delete.retention.ms=9223372036854775807 min.compaction.lag.ms=1000 segment.ms=5"

func sampleRecords() []*kgo.Record {
	headers := []kgo.RecordHeader{{Key: "a", Value: []byte("x")}, {Key: "a", Value: []byte{0xff}}, {Key: "b"}}
	return []*kgo.Record{
		{Topic: "t", Key: []byte("k"), Value: []byte(`{ "a": "` + strings.Repeat("a", 200) + `" }`), Timestamp: time.UnixMilli(5), Headers: headers},
		{Topic: "t", Key: []byte{0xff}, Timestamp: time.UnixMilli(-1)},
	}
}

func (r *rig) backup() []byte {
	_, archive := r.http("GET", "/v1/backup", "")
	return []byte(archive)
}

func restore(t *testing.T, archive []byte) (dir string) {
	dir = t.TempDir()
	if err := offline.Restore(dir, bytes.NewReader(archive), io.Discard); err != nil {
		t.Fatal(err)
	}
	return dir
}

func makeSample(t *testing.T, path string) {
	r := startRig(t, options{})
	client := r.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.GzipCompression()))
	r.create(client, "t", 7, strings.Fields(sampleConfigs)...)
	r.produce(client, sampleRecords()...)
	r.storeSampleTransactions()
	r.storeSampleKeysAndQueue()
	archive := r.backup()
	r.nodes[0].stop()

	dir := r.nodes[0].config.DataDir
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	err := errors.Join(os.RemoveAll(filepath.Join(dir, "ballast")), w.AddFS(os.DirFS(dir)), w.Close())
	err = errors.Join(err, os.WriteFile(path+".zip", packed.Bytes(), 0o644), os.WriteFile(path+".backup", archive, 0o644))
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) storeSampleTransactions() {
	r.wantHTTP("PUT", "/v1/topics/payments", `{"retention_time":"forever"}`, 201)
	for _, id := range []string{"committed", "aborted", "open"} {
		client := r.client(kgo.TransactionalID(id))
		err := client.BeginTransaction()
		r.produce(client, &kgo.Record{Topic: "payments", Value: fmt.Appendf(nil, "%q", id)})
		if id != "open" {
			err = errors.Join(err, client.EndTransaction(r.ctx(), id == "committed"))
		}
		if err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) checkSampleTransactions() {
	// A restore, or its timeout, may have ended it already.
	r.http("DELETE", "/v1/transactions/open", "")
	r.wantHTTP("POST", "/v1/topics/payments/records", `{"value":"plain"}`, 200)
	r.eventually("only the committed and the plain record are read", func() bool {
		_, got := r.http("GET", "/v1/topics/payments/records", "")
		return strings.Count(got, `"value"`) == 2 && strings.Contains(got, `"committed"`) && strings.Contains(got, `"plain"`)
	})
}

// The long value is stored compressed.
func (r *rig) storeSampleKeysAndQueue() {
	r.wantHTTP("PUT", "/v1/topics/accounts", `{"index_keys":true,"schema":{"type":"string"}}`, 201)
	r.wantHTTP("POST", "/v1/topics/accounts/records", `{"records":[{"key":"a","value":"first"},{"key":"erased","value":"secret"},`+
		`{"key":"a","value":"`+strings.Repeat("long ", 1000)+`"}]}`, 200)
	r.wantHTTP("DELETE", "/v1/topics/accounts/records?key=erased", "", 204)
	r.wantHTTP("PUT", "/v1/queues/q", `{"topic":"accounts"}`, 201)
	var received struct{ Records []struct{ Receipt string } }
	_ = json.Unmarshal([]byte(r.wantHTTP("POST", "/v1/queues/q/receive", `{"wait":"20s"}`, 200, "first")), &received)
	r.wantHTTP("POST", "/v1/queues/q/ack", fmt.Sprintf(`{"receipts":[%q]}`, received.Records[0].Receipt), 200)
	r.wantHTTP("PUT", "/v1/hooks/h", `{"topic":"payments","sender":"github","secret":"only a sample's secret"}`, 201)
}

func (r *rig) checkSampleKeysAndQueue() {
	r.wantHTTP("GET", "/v1/topics/accounts/records?key=a", "", 200, `"first"`, "long long")
	r.wantHTTP("GET", "/v1/topics/accounts/records?key=erased", "", 200, `"records":[]`)
	r.wantHTTP("POST", "/v1/topics/accounts/records", `{"key":"a","value":1}`, 422, "schema_violation")
	r.wantHTTP("POST", "/v1/queues/q/receive", `{"wait":"20s"}`, 200, `"offset":2`)
	r.wantHTTP("GET", "/v1/hooks/h", "", 200, `"sender":"github"`)
}

func TestEveryFormatIsServed(t *testing.T) {
	t.Parallel()
	sample := func(version int) string { return fmt.Sprint("testdata/format-", version) }
	if *writeSample {
		makeSample(t, sample(engine.FormatVersion))
	}
	for version := firstFormat; version <= engine.FormatVersion; version++ {
		files := must(zip.OpenReader(sample(version) + ".zip"))
		copied := t.TempDir()
		if err := errors.Join(os.CopyFS(copied, files), files.Close()); err != nil {
			t.Fatal(err)
		}
		for _, dir := range []string{copied, restore(t, must(os.ReadFile(sample(version)+".backup")))} {
			r := startRig(t, options{node: cluster.Config{DataDir: dir}})
			want := sampleRecords()
			for i, got := range r.consume("t", len(want)) {
				if content(got) != content(want[i]) || got.Attrs.CompressionType() != 1 {
					t.Errorf("format %d: got %s in codec %d", version, content(got), got.Attrs.CompressionType())
				}
			}
			if got := r.givenConfigs(r.client(), "t"); got != sampleConfigs {
				t.Errorf("format %d: got the configs %s", version, got)
			}
			if status, got := r.http("GET", "/v1/topics/t/latest?key=k", ""); status != 200 {
				t.Errorf("format %d: the key that is away from home gave %s", version, got)
			}
			r.checkSampleTransactions()
			r.checkSampleKeysAndQueue()
		}
	}
}

func TestSequencesSurviveABackup(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 1)
	conn := r.nodes[0].dial()
	id := newProducer(conn)
	r.send(conn, "t", sequenced(id, 0, 0))
	r.send(conn, "t", sequenced(id, 0, 2))

	r = startRig(t, options{node: cluster.Config{DataDir: restore(t, r.backup())}})
	conn = r.nodes[0].dial()
	if got := r.send(conn, "t", sequenced(id, 0, 0)) + " " + r.send(conn, "t", sequenced(id, 0, 4)); got != "0 4" {
		t.Errorf("a repeat and the next batch got %s", got)
	}
}
