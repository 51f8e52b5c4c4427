package peer

import (
	"bytes"
	"testing"
)

// Whatever readFrame accepts is within the limit and encodes back to exactly the bytes it consumed.
func FuzzFrame(f *testing.F) {
	var valid bytes.Buffer
	_ = writeFrame(&valid, frame{typ: frameCall, kind: 7, id: 42, payload: []byte("payload")})
	f.Add(valid.Bytes())
	f.Add(valid.Bytes()[:headerBytes+2])
	f.Add(bytes.Repeat([]byte{0xff, 0xff, 0xff, 0xff, byte(frameCall)}, 4))
	f.Add(make([]byte, headerBytes))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 10
		r := bytes.NewReader(data)
		got, err := readFrame(r, limit)
		if err != nil {
			return
		}
		var again bytes.Buffer
		_ = writeFrame(&again, got)
		if consumed := data[:len(data)-r.Len()]; len(got.payload) > limit || !bytes.Equal(again.Bytes(), consumed) {
			t.Fatalf("read %x, wrote %x", consumed, again.Bytes())
		}
	})
}
