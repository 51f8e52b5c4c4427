package kafka

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
)

var codecs = []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

// consume reads count records from the start of a topic.
func (r *rig) consume(topic string, count int, opts ...kgo.Opt) (records []*kgo.Record) {
	r.t.Helper()
	client := r.client(append([]kgo.Opt{kgo.ConsumeTopics(topic)}, opts...)...)
	defer client.Close()
	for ctx := r.ctx(); len(records) < count; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			r.t.Fatalf("after %d of %d records: %v", len(records), count, err)
		}
		records = append(records, fetches.Records()...)
	}
	return records
}

func (r *rig) produce(client *kgo.Client, records ...*kgo.Record) {
	r.t.Helper()
	if err := client.ProduceSync(r.ctx(), records...).FirstErr(); err != nil {
		r.t.Fatal(err)
	}
}

// shown is a record as HTTP shows it.
type shown struct {
	Timestamp   time.Time
	Key         *string
	KeyBase64   []byte `json:"key_base64"`
	Value       json.RawMessage
	ValueBase64 []byte `json:"value_base64"`
	Tombstone   bool
	Headers     map[string]string
	HeaderList  []shownHeader `json:"header_list"`
}

type shownHeader struct {
	Name        *string
	NameBase64  []byte `json:"name_base64"`
	Value       *string
	ValueBase64 []byte `json:"value_base64"`
}

func textOrBytes(b []byte) (*string, []byte) {
	if b != nil && utf8.Valid(b) {
		return new(string(b)), nil
	}
	return nil, b
}

// expectedOverHTTP is the model of what HTTP shows of a record that came by Kafka.
func expectedOverHTTP(r *kgo.Record) (s shown) {
	s.Timestamp = r.Timestamp.UTC()
	s.Key, s.KeyBase64 = textOrBytes(r.Key)
	var compact bytes.Buffer
	switch {
	case r.Value == nil:
		s.Tombstone = true
	case json.Compact(&compact, r.Value) == nil && utf8.Valid(r.Value) && compact.String() != "null":
		s.Value = compact.Bytes()
	default:
		s.ValueBase64 = r.Value
	}
	for _, h := range r.Headers {
		var listed shownHeader
		listed.Name, listed.NameBase64 = textOrBytes([]byte(h.Key))
		listed.Value, listed.ValueBase64 = textOrBytes(h.Value)
		s.HeaderList = append(s.HeaderList, listed)
		if listed.Name != nil && listed.Value != nil {
			if s.Headers == nil {
				s.Headers = map[string]string{}
			}
			s.Headers[h.Key] = *listed.Value
		}
	}
	if len(s.Headers) == len(r.Headers) {
		s.HeaderList = nil
	}
	return s
}

func randomRecord(random *rand.Rand) *kgo.Record {
	pick := func() []byte {
		samples := []string{"", "a", "é\n\"\\", "\xff\x00", "null", " null\n", `"hi"`, "{ \"a b\" : [1,\n 2.50] }", `{"a":1}}`, `1,"offset":9`, "\"\xff\""}
		switch n := random.IntN(len(samples) + 2); n {
		case len(samples):
			return nil
		case len(samples) + 1:
			return bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(20_000))
		default:
			return []byte(samples[n])
		}
	}
	times := []int64{0, 1, 1_700_000_000_000, 1_700_000_000_000 + random.Int64N(1e6), random.Int64N(4e12)}
	r := &kgo.Record{Key: pick(), Value: pick(), Timestamp: time.UnixMilli(times[random.IntN(len(times))])}
	for range random.IntN(4) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: []string{"a", "b", "", "\xfe"}[random.IntN(4)], Value: pick()})
	}
	return r
}

func content(r *kgo.Record) string {
	return fmt.Sprintf("%#v %#v %d %#v", r.Key, r.Value, r.Timestamp.UnixMilli(), append([]kgo.RecordHeader{}, r.Headers...))
}

func TestRecordsCrossBetweenTheProtocols(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	for seed, codec := range codecs {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		topic, copied := fmt.Sprint("sent-", seed), fmt.Sprint("copied-", seed)
		r.createTopic(topic, 1)
		r.createTopic(copied, 1)
		sent := make([]*kgo.Record, 200)
		for i := range sent {
			sent[i] = randomRecord(random)
		}
		r.produce(r.client(kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(codec)), sent...)

		// What HTTP reads in base64 can be produced again as it is.
		_, exact := r.http("GET", "/v1/topics/"+topic+"/partitions/0/records?offset=0&limit=1000&max_bytes=16000000&encoding=base64", "")
		var page struct{ Records []json.RawMessage }
		_ = json.Unmarshal([]byte(exact), &page)
		if status, answer := r.http("POST", "/v1/topics/"+copied+"/records", `{"records":`+string(must(json.Marshal(page.Records)))+"}"); status != 200 {
			t.Fatalf("seed %d: %d %s, after %.300s", seed, status, answer, exact)
		}
		for _, from := range []string{topic, copied} {
			for i, got := range r.consume(from, len(sent), kgo.FetchMaxPartitionBytes(50_000)) {
				if content(got) != content(sent[i]) || got.Offset != int64(i) {
					t.Fatalf("%s, record %d: got %.500s, want %.500s", from, i, content(got), content(sent[i]))
				}
			}
		}

		_, plain := r.http("GET", "/v1/topics/"+topic+"/partitions/0/records?offset=0&limit=1000&max_bytes=16000000", "")
		var read struct{ Records []shown }
		if err := json.Unmarshal([]byte(plain), &read); err != nil || len(read.Records) != len(sent) {
			t.Fatalf("seed %d: %d records, %v", seed, len(read.Records), err)
		}
		for i, got := range read.Records {
			if want := expectedOverHTTP(sent[i]); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, record %d: got %.500s, want %.500s", seed, i, must(json.Marshal(got)), must(json.Marshal(want)))
			}
		}
	}
}

func TestTimesAndValuesAtTheEdges(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 1)
	before := time.Now().Truncate(time.Millisecond)
	r.produce(r.client(), &kgo.Record{Topic: "t", Value: []byte("{ }"), Timestamp: time.UnixMilli(-1)})
	r.http("POST", "/v1/topics/t/records", `{"value":"hi","timestamp":"1960-01-01T00:00:00Z","header_list":[{"name":"a"}],"headers":{"b":"c"}}`)

	got := r.consume("t", 2)
	if got[0].Timestamp.UnixMilli() != -1 || got[1].Timestamp.UnixMilli() != -1 {
		t.Errorf("Kafka has the times %v and %v", got[0].Timestamp, got[1].Timestamp)
	}
	if string(got[1].Value) != `"hi"` || !reflect.DeepEqual(got[1].Headers, []kgo.RecordHeader{{Key: "a"}}) {
		t.Errorf("got %s", content(got[1]))
	}
	var first shown
	_, answer := r.http("GET", "/v1/topics/t/partitions/0/records/0", "")
	if err := json.Unmarshal([]byte(answer), &first); err != nil || first.Timestamp.Before(before) {
		t.Errorf("HTTP does not show the stored time: %s", answer)
	}
	if _, value := r.http("GET", "/v1/topics/t/partitions/0/records/0/value", ""); value != "{ }" {
		t.Errorf("the exact value is %q", value)
	}
	for _, bad := range []string{`{}`, `[1]`, `[{}]`, `[{"name":1}]`, `[{"name":"a","value":"","value_base64":""}]`, `[{"name":"a","x":1}]`, `[{"name":"a"},]`} {
		if status, answer := r.http("POST", "/v1/topics/t/records", `{"value":1,"header_list":`+bad+`}`); status != 400 {
			t.Errorf("header_list %s got %d %s", bad, status, answer)
		}
	}
}

type batchHook func(kgo.FetchBatchMetrics)

func (h batchHook) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.FetchBatchMetrics) {
	h(m)
}

func TestCompressedBatchesKeepTheirCodecAndBounds(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 1)
	conn := r.nodes[0].dial()
	var want []string
	for number, codec := range codecs[1:] {
		// The second is larger than the reader's limit, and the first is small enough to share a stored batch.
		for _, size := range []int{100, 100_000} {
			one := kmsg.Record{Value: make([]byte, size)}
			b := kafkatest.NewBatch(kafkatest.NoProducer, -1, one, one, one)
			b.Records, _ = must(kgo.DefaultCompressor(codec)).Compress(new(bytes.Buffer), b.Records)
			b.Attributes = int16(number + 1)
			r.send(conn, "t", kafkatest.Encode(b))
			want = append(want, fmt.Sprint("3 records in codec ", number+1))
		}
	}
	var got []string
	note := batchHook(func(m kgo.FetchBatchMetrics) {
		got = append(got, fmt.Sprint(m.NumRecords, " records in codec ", m.CompressionType))
	})
	r.consume("t", 3*len(want), kgo.FetchMaxPartitionBytes(50_000), kgo.WithHooks(note))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
