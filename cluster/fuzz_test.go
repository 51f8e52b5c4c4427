package cluster

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Whatever each parser accepts must come through being written and read again.

// The fuzzer makes the bytes inside the checksum, which it would hardly ever get right by itself.
func FuzzCursor(f *testing.F) {
	seed, _ := base64.RawURLEncoding.DecodeString((&cursor{turn: 1, next: []record.Offset{unread, 0, 1 << 40}}).String())
	const prefixBytes = 1 + 3*4 // the version and the origin
	f.Add(seed[prefixBytes : len(seed)-crc32.Size])
	encode := func(positions []byte) string {
		b := slices.Concat(seed[:prefixBytes], positions)
		return base64.RawURLEncoding.EncodeToString(binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b)))
	}
	if _, err := parseCursor(encode(seed[prefixBytes:len(seed)-crc32.Size]), origin{}, "t"); err != nil {
		f.Fatalf("no input would get past the checksum: %v", err)
	}
	f.Fuzz(func(t *testing.T, positions []byte) {
		for _, text := range []string{encode(positions), string(positions)} {
			c, err := parseCursor(text, origin{}, "t")
			if err != nil {
				continue
			}
			if c.turn < 0 || c.turn >= MaxPartitions || len(c.next) > MaxPartitions || slices.Min(append(slices.Clone(c.next), 0)) < unread {
				t.Fatalf("%+v was accepted", c)
			}
			if again, err := parseCursor(c.String(), origin{}, "t"); err != nil || !reflect.DeepEqual(c, again) {
				t.Fatalf("%+v came back as %+v, %v", c, again, err)
			}
		}
	})
}

func FuzzParcel(f *testing.F) {
	var seed wire.Writer
	envelope{7, floorNote, &pb.Message{Type: pb.MsgApp.Enum(), Index: new(uint64(4)),
		Entries: []*pb.Entry{raftEntry(engine.Entry{Term: 2, Membership: true, Data: []byte("x")})}}}.write(&seed)
	f.Add(seed.B)
	f.Fuzz(func(t *testing.T, parcel []byte) {
		messages, err := readEnvelopes(parcel)
		for i := 0; err == nil && i < len(messages); i++ {
			var w wire.Writer
			messages[i].write(&w)
			if again, err := readEnvelopes(w.B); err != nil || len(again) != 1 || !proto.Equal(again[0].Message, messages[i].Message) {
				t.Fatalf("%v came back as %v, %v", messages[i], again, err)
			}
		}
	})
}

func FuzzTask(f *testing.F) {
	var seed wire.Writer
	(&question{log: 100, from: noOffset, keepMs: 1, share: Share{Run: record.Run{Count: 1, Data: []byte("x")}}}).write(&seed)
	(&answer{err: errWriteUnknown, inSync: []NodeID{1, 2}, chunk: engine.Chunk{Runs: []record.Run{{Base: 3}}}}).write(&seed)
	f.Add(seed.B)
	f.Fuzz(func(t *testing.T, b []byte) {
		var first, again task
		r, w := wire.Reader{B: b}, wire.Writer{}
		first.question.read(&r)
		if first.answer.read(&r); r.Err() != nil {
			return
		}
		first.question.write(&w)
		first.answer.write(&w)
		r = wire.Reader{B: w.B}
		again.question.read(&r)
		again.answer.read(&r)
		if (first.err == nil) != (again.err == nil) {
			t.Fatalf("the error %v came back as %v", first.err, again.err)
		}
		if first.err, again.err = nil, nil; r.Close() != nil || !reflect.DeepEqual(first, again) {
			t.Fatalf("%+v came back as %+v", first, again)
		}
	})
}
