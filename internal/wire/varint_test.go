package wire

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestUvarintAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 100_000 {
		b := binary.AppendUvarint(nil, random.Uint64()>>random.IntN(64))
		b = binary.LittleEndian.AppendUint64(b, random.Uint64())
		b = b[random.IntN(2) : random.IntN(len(b))+1]
		want, wantBytes := binary.Uvarint(b)
		if got, bytes := Uvarint(b); got != want || bytes != wantBytes {
			t.Fatalf("%x gave %d in %d bytes, want %d in %d", b, got, bytes, want, wantBytes)
		}
	}
}

func BenchmarkUvarint(b *testing.B) {
	timestamp := append(binary.AppendVarint(nil, 1_780_000_000_000), "the rest of a record"...)
	for name, decode := range map[string]func([]byte) (uint64, int){"ours": Uvarint, "standard": binary.Uvarint} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				decode(timestamp)
			}
		})
	}
}
