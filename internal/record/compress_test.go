package record

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brocklog/brock/internal/wire"
)

func noise(random *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return b
}

func order(random *rand.Rand) []byte {
	return fmt.Appendf(nil, `{"order":%d,"status":"paid","currency":"EUR","cents":%d,"note":"leave it at the door"}`, random.Uint32(), random.IntN(9999))
}

func runOfValues(count int, value func(i int) []byte) Run {
	run := Run{Base: 7, Count: count}
	for i := range count {
		run.Data = Append(run.Data, &Record{TimestampMs: 1e12, Value: value(i)}, Offset(i%5/4))
	}
	return run
}

func reencoded(t *testing.T, run Run) (data []byte) {
	next := run.Base
	scan := run.Scanner()
	for scan.Scan() {
		data = Append(data, &scan.Record, scan.Record.Offset-next)
		next = scan.Record.Offset + 1
	}
	if scan.Err() != nil {
		t.Fatal(scan.Err())
	}
	return data
}

func TestCompressKeepsTheRecordsAndNeverGrows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	orders := func(int) []byte { return order(random) }
	among := func(odd func() []byte) func(int) []byte {
		return func(i int) []byte {
			if i%1000 == 999 {
				return odd()
			}
			return order(random)
		}
	}
	for _, c := range []struct {
		name string
		run  Run
		// The run must shrink to at most this part of itself. At 1 it must stay as it is.
		atMost float64
	}{
		{"one small record", runOfValues(1, orders), 1},
		{"one block", runOfValues(100, orders), 0.5},
		{"many blocks", runOfValues(5000, orders), 0.5},
		{"more records than bytes", runOfValues(100_000, func(int) []byte { return nil }), 0.01},
		{"random bytes", runOfValues(1000, func(int) []byte { return noise(random, 200) }), 1},
		{"random bytes between blocks", runOfValues(2500, among(func() []byte { return noise(random, 100_000) })), 0.8},
		{"records larger than a block", runOfValues(2500, among(func() []byte { return make([]byte, 1<<20) })), 0.1},
		{"a record too large to compress", runOfValues(1500, among(func() []byte { return make([]byte, 2<<20) })), 0.99},
	} {
		t.Run(c.name, func(t *testing.T) {
			plain := bytes.Clone(c.run.Data)
			c.run.Compress()
			if part := float64(len(c.run.Data)) / float64(len(plain)); part > c.atMost || BeginsWithBlock(c.run.Data) != (c.atMost < 1) {
				t.Fatalf("it takes %.3f of its bytes", part)
			}
			var sent wire.Writer
			c.run.Write(&sent)
			received := ReadRun(&wire.Reader{B: sent.B})
			if received.Count != c.run.Count || !bytes.Equal(reencoded(t, received), plain) {
				t.Fatal("its records have changed")
			}
			var joined []byte
			for unread := c.run; len(unread.Data) > 0; {
				piece, rest, err := unread.Cut()
				if err != nil || piece.Check(nil) != nil || (piece.Count > 1 && piece.PlainBytes > BlockBytes) {
					t.Fatalf("a piece of %d bytes: %v", piece.PlainBytes, err)
				}
				expanded, _ := piece.Expand(nil)
				joined = append(joined, expanded.Data...)
				unread = rest
			}
			if !bytes.Equal(joined, plain) {
				t.Fatal("its pieces do not make it up")
			}
		})
	}
}

func forgedBlock(count, offsets, sizeBytes uint64, plain []byte) []byte {
	w := wire.Writer{B: []byte{blockMark}}
	w.Uint(count)
	w.Uint(offsets)
	w.Uint(sizeBytes)
	w.Bytes(new(compressor).encode(plain))
	return w.B
}

func TestABlockThatLiesIsRefused(t *testing.T) {
	one := Append(nil, &Record{Value: []byte("0123456789")}, 0)
	two := slices.Concat(one, one)
	check := func(data []byte) error {
		piece, _, err := Run{Data: data}.Cut()
		if err != nil {
			return err
		}
		return piece.Check(nil)
	}
	whole := forgedBlock(2, 2, 20, two)
	if err := check(whole); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{
		"count":              forgedBlock(1, 2, 20, two),
		"offsets":            forgedBlock(2, 3, 20, two),
		"wrapping offsets":   forgedBlock(2, 1<<63, 20, two),
		"size":               forgedBlock(2, 2, 19, two),
		"nothing":            forgedBlock(0, 0, 0, nil),
		"a block in a block": forgedBlock(2, 2, 20, whole),
		"cut off":            whole[:len(whole)-1],
	} {
		if check(data) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	for name, data := range map[string][]byte{
		"many records": forgedBlock(6000, 6000, 60_000, bytes.Repeat(one, 6000)),
		"one record":   forgedBlock(1, 1, 2<<20, Append(nil, &Record{Value: make([]byte, 2<<20)}, 0)),
	} {
		scan := Run{Data: data}.Scanner()
		if scan.Scan() || scan.Err() == nil {
			t.Errorf("a block of %s was expanded past its bound", name)
		}
	}
}
