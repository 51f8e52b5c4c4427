package cluster

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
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
			if c.turn < 0 || c.turn >= meta.MaxPartitions || len(c.next) > meta.MaxPartitions || slices.Min(append(slices.Clone(c.next), 0)) < unread {
				t.Fatalf("%+v was accepted", c)
			}
			if again, err := parseCursor(c.String(), origin{}, "t"); err != nil || !reflect.DeepEqual(c, again) {
				t.Fatalf("%+v came back as %+v, %v", c, again, err)
			}
		}
	})
}

func FuzzOperation(f *testing.F) {
	var seed wire.Writer
	(&v1Request{log: 100, from: partition.NoOffset, keepMs: 1, share: Share{Run: record.Run{Count: 1, Data: []byte("x")}}}).write(&seed)
	(&v1Answer{err: replica.ErrOutcomeUnknown, inSync: []meta.NodeID{1, 2}, chunk: engine.Chunk{Runs: []record.Run{{Base: 3}}}}).write(&seed)
	f.Add(seed.B)
	f.Fuzz(func(t *testing.T, b []byte) {
		r, w := wire.Reader{B: b}, wire.Writer{}
		request, answer := readV1Request(&r), readV1Answer(&r)
		if r.Err() != nil {
			return
		}
		request.write(&w)
		answer.write(&w)
		r = wire.Reader{B: w.B}
		requestAgain, answerAgain := readV1Request(&r), readV1Answer(&r)
		if (answer.err == nil) != (answerAgain.err == nil) {
			t.Fatalf("the error %v came back as %v", answer.err, answerAgain.err)
		}
		answer.err, answerAgain.err = nil, nil
		if r.Close() != nil || !reflect.DeepEqual(request, requestAgain) || !reflect.DeepEqual(answer, answerAgain) {
			t.Fatalf("%+v and %+v came back as %+v and %+v", request, answer, requestAgain, answerAgain)
		}
	})
}
