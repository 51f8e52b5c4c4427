package record

import (
	"bytes"
	"fmt"
	"testing"
)

func BenchmarkScan(b *testing.B) {
	var run Run
	for i := range 1000 {
		r := Record{TimestampMs: 1_780_000_000_000, Key: fmt.Appendf(nil, "user-%d", i), Value: bytes.Repeat([]byte("x"), 200)}
		run.Data = Append(run.Data, &r, 0)
	}
	b.Run("common", func(b *testing.B) {
		for b.Loop() {
			for s := run.Scanner(); len(s.in.B) > 0 && s.scanCommon(); {
			}
		}
	})
	b.Run("any", func(b *testing.B) {
		for b.Loop() {
			for s := run.Scanner(); len(s.in.B) > 0 && s.scanAny(); {
			}
		}
	})
}
