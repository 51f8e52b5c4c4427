package store

import (
	"math/rand/v2"
	"testing"
)

func TestReadAheadWaitsForAReplayOrManyReads(t *testing.T) {
	const totalBytes, batchBytes = 128 << 20, 8 << 10
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		place func(read int) int
		want  int
	}{
		"the only partition":   {func(read int) int { return read * batchBytes }, 17},
		"one of 12 partitions": {func(read int) int { return read * 12 * batchBytes }, 17},
		"scattered records":    {func(int) int { return random.IntN(totalBytes) }, 2049},
	} {
		r := readAhead{totalBytes: totalBytes}
		reads := 0
		for on := false; !on; reads++ {
			from := c.place(reads)
			on = r.note(from, from+batchBytes)
		}
		if reads != c.want {
			t.Errorf("%s: read-ahead began with read %d, want %d", name, reads, c.want)
		}
	}
}
