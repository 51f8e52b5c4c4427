package archive

import (
	"bytes"
	"testing"
)

func sample(t testing.TB) []byte {
	var b bytes.Buffer
	w := NewWriter(&b, Compressed)
	for _, kind := range []byte{Metadata, Log, Page, Page, End} {
		if err := w.Frame(kind, []byte("some bytes")); err != nil {
			t.Fatal(err)
		}
	}
	return b.Bytes()
}

func TestEveryCutAndFlipIsNoticed(t *testing.T) {
	whole := sample(t)
	if err := Check(bytes.NewReader(whole)); err != nil {
		t.Fatal(err)
	}
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		if Check(bytes.NewReader(whole[:i])) == nil || Check(bytes.NewReader(flipped)) == nil {
			t.Errorf("a cut or a flip at byte %d went unnoticed", i)
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, b []byte) {
		if Check(bytes.NewReader(b)) == nil && Check(bytes.NewReader(b[:len(b)-1])) == nil {
			t.Fatal("an archive is whole both with and without its last byte")
		}
	})
}
