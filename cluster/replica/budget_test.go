package replica

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/internal/record"
)

func TestStuckLogsLeaveRoomForOthers(t *testing.T) {
	var budget writeBudget
	data := make([]byte, 8<<20)
	take := func(log meta.LogName, counter *atomic.Int64, w Write) bool {
		w.Log = log
		return budget.take(&Pending{writes: []pendingWrite{{Write: w, logBytes: counter}}, bytes: w.cost()})
	}
	records := Write{Command: &partition.Append{Share: partition.Share{Run: record.Run{Count: 1, Data: data}}}}
	stuck := make([]atomic.Int64, 40)
	fill := func(logs []atomic.Int64) {
		for i := range logs {
			for take(meta.FirstPartitionLog, &logs[i], records) {
			}
		}
	}
	fill(stuck[:8])
	if held := stuck[0].Load(); held < maxLogWriteBytes || held > maxLogWriteBytes+int64(len(data)) {
		t.Errorf("one stuck log holds %d bytes", held)
	}
	if !take(meta.FirstPartitionLog, new(atomic.Int64), records) {
		t.Error("eight stuck logs left no room for a healthy one")
	}
	fill(stuck[8:])
	refused := []bool{
		!take(meta.FirstPartitionLog, &stuck[0], Write{Command: &partition.Trim{Before: 5}}),
		!take(meta.Groups.FirstLog, new(atomic.Int64), Write{Entry: data[:1000]}),
		!take(meta.MetadataLog, new(atomic.Int64), Write{Entry: data}),
	}
	if slices.Contains(refused, true) || budget.bytes.Load() > maxNodeWriteBytes+reservedWriteBytes {
		t.Errorf("with %d bytes waiting, a trim, a commit and a change were refused: %v", budget.bytes.Load(), refused)
	}
}
