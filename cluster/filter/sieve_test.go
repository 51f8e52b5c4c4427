package filter

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// However often its limits stop it, a Sieve that goes on from there keeps each wanted record once, and counts every record once.
func TestSieveGoesOnWhereItStopped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var records []record.Record
		var want []record.Offset
		for offset := range record.Offset(60) {
			r := record.Record{Offset: 3 * offset, Key: fmt.Append(nil, "k", random.IntN(12)), Value: []byte(strings.Repeat("k1", random.IntN(4)))}
			records = append(records, r)
			if string(r.Key) == "k1" && len(r.Value) > 0 {
				want = append(want, r.Offset)
			}
		}
		limits := Limits{Records: 1 + random.IntN(3), Bytes: random.Int64N(20), ScanBytes: random.Int64N(300), Deadline: time.Now().Add(time.Hour)}
		var got []record.Offset
		var scanned int64
		for len(records) > 0 {
			sieve, _ := NewSieve(Filter{HasKey: true, Key: "k1", Contains: "k"}, limits)
			next := sift(sieve, records)
			records = slices.DeleteFunc(records, func(r record.Record) bool { return r.Offset < next })
			for scan := sieve.Kept.Scanner(); scan.Scan(); {
				got = append(got, scan.Record.Offset)
			}
			scanned += sieve.Scanned
			const runBytes = 4 * 20
			if sieve.Kept.Count > limits.Records || (sieve.Kept.Count > 1 && sieve.SizeBytes > limits.Bytes) || sieve.ScannedBytes > limits.ScanBytes+runBytes {
				t.Fatalf("%+v went past its limits", sieve)
			}
		}
		if !slices.Equal(got, want) || scanned != 60 {
			t.Fatalf("with %+v got %v after %d records, want %v", limits, got, scanned, want)
		}
	}
}

// sift gives the sieve runs of four records until it stops, and returns where to go on.
func sift(sieve *Sieve, records []record.Record) (next record.Offset) {
	for some := range slices.Chunk(records, 4) {
		run := record.Run{Base: next, Count: len(some)}
		for _, r := range some {
			run.Data = record.Append(run.Data, &r, r.Offset-next)
			next = r.Offset + 1
		}
		if !sieve.Take(run) {
			break
		}
	}
	if sieve.Cut {
		return sieve.Next
	}
	return next
}
