package scenario

import (
	"fmt"
	"testing"

	"github.com/brocklog/brock/loadtest/internal/load"
)

func TestAcknowledgedBatchesMustTileTheLog(t *testing.T) {
	for _, c := range []struct {
		name             string
		offsets          [][2]int
		duplicate, sound bool
	}{
		{"any order", [][2]int{{2, 3}, {0, 1}, {4, 5}}, false, true},
		{"a gap", [][2]int{{0, 1}, {4, 5}}, false, false},
		{"an overlap", [][2]int{{0, 1}, {1, 2}}, false, false},
		{"a split batch", [][2]int{{0, 2}, {1, 3}}, false, false},
		{"a duplicate", [][2]int{{0, 1}}, true, false},
	} {
		var l ledger
		sound := true
		for _, o := range c.offsets {
			const answer = `{"records":[{"partition":0,"offset":%d},{"partition":0,"offset":%d}],"duplicate":%t}`
			sound = sound && l.add(fmt.Appendf(nil, answer, o[0], o[1], c.duplicate), 2) == nil
		}
		if sound = sound && l.balance() == nil; sound != c.sound {
			t.Errorf("%s: sound is %t", c.name, sound)
		}
	}
}

func TestAPageMustRunOnFromItsOffset(t *testing.T) {
	for offsets, sound := range map[[2]int]bool{{7, 8}: true, {6, 7}: false, {7, 9}: false, {7, 7}: false} {
		const answer = `{"records":[{"offset":%d,"value":%s},{"offset":%d,"value":%s}],"next_offset":9}`
		records, err := pageAt(fmt.Appendf(nil, answer, offsets[0], load.Value(0), offsets[1], load.Value(1)), 7)
		if records != 2 || (err == nil) != sound {
			t.Errorf("offsets %v: %d records, %v", offsets, records, err)
		}
	}
}
