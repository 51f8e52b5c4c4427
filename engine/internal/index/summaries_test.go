package index

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/brocklog/brock/engine/internal/entry"
)

// randomSummary fills every field by reflection, so that a new one cannot be left out of the packing.
func randomSummary(rng *rand.Rand, maxBits int) (s Summary) {
	for _, field := range reflect.ValueOf(&s).Elem().Fields() {
		v := rng.Uint64() >> (64 - rng.IntN(maxBits+1))
		if field.CanInt() {
			field.SetInt(int64(v))
		} else {
			field.SetUint(v)
		}
	}
	return s
}

func TestPackedSummariesComeBackAsTheyWere(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		maxBits, maxGap := rng.IntN(65), 1+rng.IntN(4)
		summaries := make([]Summary, rng.IntN(20))
		places := map[entry.LogID]int{}
		var log entry.LogID
		for i := range summaries {
			log += entry.LogID(1 + rng.IntN(maxGap))
			summaries[i] = randomSummary(rng, maxBits)
			summaries[i].Log = log
			places[log] = i
		}
		packed := Pack(summaries)
		nextRow := 0
		for i, want := range summaries {
			got, firstRow := packed.At(i)
			if got != want || firstRow != nextRow {
				t.Fatalf("got %+v from row %d, want %+v from row %d", got, firstRow, want, nextRow)
			}
			nextRow += want.Entries
		}
		for sought := range log + 2 {
			want, exists := places[sought]
			got, found := packed.Find(sought)
			if found != exists || (found && got != want) {
				t.Fatalf("Find(%d) = %d, %v; want %d, %v", sought, got, found, want, exists)
			}
		}
	}
}
