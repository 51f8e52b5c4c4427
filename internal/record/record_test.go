package record

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// The hashes are those that Apache Kafka's tests publish; the empty key's is librdkafka's.
func TestMurmur2MatchesKafka(t *testing.T) {
	for _, c := range []struct {
		key       string
		hash      int32
		partition int
	}{
		{"21", -973932308, 0},
		{"foobar", -790332482, 6},
		{"a-little-bit-long-string", -985981536, 8},
		{"a-little-bit-longer-string", -1486304829, 11},
		{"lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8", -58897971, 5},
		{"abc", 479470107, 3},
		{"", 275646681, 9},
	} {
		key := []byte(c.key)
		if h, p := int32(murmur2(key)), Murmur2.Partition(key, 12); h != c.hash || p != c.partition {
			t.Errorf("%q: hash %d, partition %d; want %d, %d", c.key, h, p, c.hash, c.partition)
		}
	}
}

func TestCRC32KeepsTheSignBit(t *testing.T) {
	if got, want := CRC32.Partition([]byte("123456789"), 1000), 0xCBF43926%1000; got != want {
		t.Fatalf("partition %d, want %d", got, want)
	}
}

func FuzzRecordRoundTrip(f *testing.F) {
	f.Add([]byte("k"), []byte(`{"a":1}`), []byte("h"), int64(1700000000000), uint16(0), true)
	f.Add([]byte{}, []byte{}, []byte{}, int64(-1), uint16(300), true)
	f.Add([]byte{}, []byte{0, 255}, []byte{}, int64(0), uint16(1), false)
	f.Fuzz(func(t *testing.T, key, value, header []byte, ts int64, gap uint16, keyed bool) {
		in := Record{TimestampMs: ts, Value: value, Kind: Binary, Headers: []Header{{Name: header, Value: value}}}
		if keyed {
			in.Key = append([]byte{}, key...)
		}
		s := Run{Base: 7, Data: Append(nil, &in, Offset(gap))}.Scanner()
		if !s.Scan() {
			t.Fatal(s.Err())
		}
		out := s.Record
		if out.Offset != 7+Offset(gap) || out.TimestampMs != ts || (out.Key != nil) != keyed ||
			!bytes.Equal(out.Key, in.Key) || !bytes.Equal(out.Value, value) || !bytes.Equal(out.Headers[0].Name, header) {
			t.Fatalf("got %+v, want %+v", out, in)
		}
		if s.Scan() || s.Err() != nil {
			t.Fatal("bytes left over")
		}
		for junk := (Run{Data: value}).Scanner(); junk.Scan(); {
			if junk.Record.Size() > len(value) {
				t.Fatal("a record larger than its run")
			}
		}
	})
}

func TestEncodedSizeIsWhatAppendWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	field := func() []byte { return make([]byte, random.IntN(1<<random.IntN(16))) }
	for range 500 {
		r := Record{TimestampMs: int64(random.Uint64()) >> random.IntN(64), Value: field()}
		if random.IntN(2) == 0 {
			r.Key = field()
		}
		for range random.IntN(2) * random.IntN(MaxHeaders+1) {
			r.Headers = append(r.Headers, Header{Name: field(), Value: field()})
		}
		if got, want := r.EncodedSize(), len(Append(nil, &r, 0)); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	}
}

func TestKindsKeepTheirStoredNumbers(t *testing.T) {
	var unset ValueKind
	for kind, stored := range map[ValueKind]byte{CheckedJSON: 0, unset: 1, Tombstone: 2} {
		for _, headers := range [][]Header{nil, {{}}} {
			data := Append(nil, &Record{Kind: kind, Headers: headers}, 0)
			s := Run{Data: data}.Scanner()
			if data[0]&kindMask != stored || !s.Scan() || s.Record.Kind != kind {
				t.Errorf("kind %d is stored as %x, and read as %d", kind, data, s.Record.Kind)
			}
		}
	}
}
