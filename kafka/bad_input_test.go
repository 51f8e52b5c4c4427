package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/kafkatest"
)

func TestBadBatchesStoreNothing(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{kafka: Config{MaxRequestBytes: 4 << 20}})
	r.createTopic("t", 1)
	conn := r.nodes[0].dial()
	small := kmsg.Record{Value: []byte("x")}
	changed := func(change func(*kmsg.RecordBatch), records ...kmsg.Record) []byte {
		b := kafkatest.NewBatch(kafkatest.NoProducer, -1, append([]kmsg.Record{small}, records...)...)
		change(&b)
		return kafkatest.Encode(b)
	}
	asItIs := func(*kmsg.RecordBatch) {}
	good := changed(asItIs)
	flipped := bytes.Clone(good)
	flipped[len(flipped)-2] ^= 1
	expect := func(what string, batch []byte, want *kerr.Error) {
		if got := r.send(conn, "t", batch); got != want.Message {
			t.Errorf("%s: got %s, want %s", what, got, want.Message)
		}
	}
	expect("null", nil, kerr.CorruptMessage)
	expect("a flipped bit", flipped, kerr.CorruptMessage)
	expect("cut short", good[:len(good)-1], kerr.CorruptMessage)
	expect("two batches", append(bytes.Clone(good), good...), kerr.InvalidRecord)
	expect("a large record", changed(asItIs, kmsg.Record{Value: make([]byte, 1<<20+1)}), kerr.MessageTooLarge)
	expect("a large batch", make([]byte, 5<<20), kerr.MessageTooLarge)
	expect("many headers", changed(asItIs, kmsg.Record{Headers: make([]kmsg.Header, 129)}), kerr.MessageTooLarge)
	for what, change := range map[string]func(*kmsg.RecordBatch){
		"magic 1":         func(b *kmsg.RecordBatch) { b.Magic = 1 },
		"a transaction":   func(b *kmsg.RecordBatch) { b.Attributes = 1 << 4 },
		"a marker":        func(b *kmsg.RecordBatch) { b.Attributes = 1 << 5 },
		"codec 5":         func(b *kmsg.RecordBatch) { b.Attributes = 5 },
		"not gzip":        func(b *kmsg.RecordBatch) { b.Attributes = 1 },
		"a wrong delta":   func(b *kmsg.RecordBatch) { b.LastOffsetDelta = 7 },
		"a huge count":    func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 1<<30, 1<<30-1 },
		"a low count":     func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 1, 0 },
		"a repeat within": func(b *kmsg.RecordBatch) { copy(b.Records[len(b.Records)/2:], b.Records) },
		"no sequence":     func(b *kmsg.RecordBatch) { b.ProducerID = 5 },
	} {
		expect(what, changed(change, small), kerr.InvalidRecord)
	}
	for _, codec := range codecs[1:] {
		expect("a bomb", changed(func(b *kmsg.RecordBatch) {
			compressed, number := must(kgo.DefaultCompressor(codec)).Compress(new(bytes.Buffer), make([]byte, 16<<20))
			b.Records = compressed
			b.Attributes = int16(number)
		}), kerr.MessageTooLarge)
	}
	if got := r.send(conn, "t", good); got != "0" {
		t.Errorf("the first good batch got %s", got)
	}
	r.awaitIdle()
}

func frameOf(q kmsg.Request) []byte { return new(kmsg.RequestFormatter).AppendRequest(nil, q, 1) }

func TestBadFramesCloseTheConnection(t *testing.T) {
	t.Parallel()
	open := startRig(t, options{kafka: Config{ClientTimeout: 300 * time.Millisecond}})
	locked := startRig(t, options{broker: broker.Config{AdminToken: adminSecret}, kafka: Config{ClientTimeout: 300 * time.Millisecond}})
	produce := frameOf(kafkatest.Produce("t", 0, nil))
	sized := func(size uint32, frame []byte) []byte {
		return append(binary.BigEndian.AppendUint32(nil, size), frame[4:]...)
	}
	crowded := kafkatest.Produce("t", 0, nil)
	crowded.Topics[0].Partitions = make([]kmsg.ProduceRequestTopicPartition, maxProduceEntries)
	for what, c := range map[string]struct {
		rig   *rig
		bytes []byte
	}{
		"a browser":           {open, []byte("POST / HTTP/1.1\r\nHost: localhost\r\n\r\n")},
		"an empty frame":      {open, make([]byte, 4)},
		"a huge frame":        {open, sized(1<<32-1, produce)},
		"a stalled frame":     {open, sized(1<<20, produce)},
		"a body cut short":    {open, sized(20, produce)},
		"too many partitions": {open, frameOf(crowded)},
		"a forged marker":     {open, frameOf(kmsg.NewPtrWriteTxnMarkersRequest())},
		"an old version":      {open, frameOf(&kmsg.FetchRequest{Version: 3})},
		"no token":            {locked, produce},
		"a large greeting":    {locked, frameOf(&kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: strings.Repeat("x", 5000)})},
		"silence":             {locked, nil},
	} {
		conn := c.rig.nodes[0].dial()
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, _ = conn.Write(c.bytes)
		if answer, err := io.ReadAll(conn); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s: got %q, %v", what, answer, err)
		}
	}
	open.awaitIdle()
	locked.awaitIdle()
}

func TestATooNewApiVersionsGetsVersionZero(t *testing.T) {
	t.Parallel()
	conn := startRig(t, options{}).nodes[0].dial()
	_ = conn.Send(&kmsg.ApiVersionsRequest{Version: 99})
	got := must(kafkatest.Receive[*kmsg.ApiVersionsResponse](conn, &kmsg.ApiVersionsRequest{Version: 0}))
	if got.ErrorCode != kerr.UnsupportedVersion.Code || len(got.ApiKeys) != len(apis) {
		t.Errorf("got %+v", got)
	}
}

type failOnWrite struct{ t *testing.T }

func (w failOnWrite) Write(line []byte) (int, error) {
	w.t.Errorf("%s", line)
	return len(line), nil
}

// FuzzFrames gives a connection any bytes. It must end without a panic, which it would log as an error, and give all back.
func FuzzFrames(f *testing.F) {
	r := startRig(f, options{})
	r.createTopic("t", 1)
	for _, a := range apis {
		for _, version := range []int16{a.min, a.max} {
			q := a.key.Request()
			q.SetVersion(version)
			f.Add(frameOf(q))
		}
	}
	f.Add(frameOf(kafkatest.Produce("t", 0, sequenced(1, 0, 0))))
	f.Add(frameOf(kafkatest.Fetch("t", 0, 0, time.Second)))
	f.Add(frameOf(creation("u", 1, 1, "retention.ms=1")))
	f.Fuzz(func(t *testing.T, sent []byte) {
		log := slog.New(slog.NewTextHandler(failOnWrite{t}, &slog.HandlerOptions{Level: slog.LevelError}))
		client, socket := net.Pipe()
		go func() {
			_, _ = client.Write(sent)
			_ = client.Close()
		}()
		c := New(Config{Broker: r.nodes[0].broker, Logger: log}).newConn(socket, 0)
		// With more bytes behind it, a fetch does not see its client leave, and would use up its wait.
		defer time.AfterFunc(time.Second, c.cancel).Stop()
		c.serve()
		if held := r.nodes[0].broker.Usage(); held != (broker.Usage{}) {
			t.Errorf("the connection left %+v", held)
		}
	})
}
