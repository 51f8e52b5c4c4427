package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// gcPercent lets a small heap grow well past what is live, since requests make
	// short-lived garbage. The memory limit takes over once the heap is large.
	gcPercent = 300
	// baseMemoryBytes is for all but --buffer-bytes: the engine, its caches and the connections.
	baseMemoryBytes = 240 << 20

	paceInterval = 5 * time.Second
	// The server counts as idle in an interval in which it allocates less than idleBytes.
	idleBytes = 2 << 20
	// spareBytes is how much unused memory an idle server may keep.
	spareBytes = 8 << 20
)

// paceCollector tunes the garbage collector until ctx ends: little work under
// load, a bounded heap under overload, and memory given back once the load has
// gone. GOGC and GOMEMLIMIT, if set, win.
func paceCollector(ctx context.Context, bufferBytes int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	ticker := time.NewTicker(paceInterval)
	defer ticker.Stop()
	var lastAllocated, settled uint64
	for {
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		held := samples[2].Value.Uint64() + samples[3].Value.Uint64()
		if os.Getenv("GOMEMLIMIT") == "" {
			// A limit below what is live would leave the collector running without pause.
			debug.SetMemoryLimit(max(baseMemoryBytes+bufferBytes, int64(live+live/3)))
		}
		if lastAllocated > 0 && allocated-lastAllocated < idleBytes && held > settled+spareBytes {
			// Pooled buffers outlive one collection.
			debug.FreeOSMemory()
			debug.FreeOSMemory()
			metrics.Read(samples)
			settled = samples[2].Value.Uint64()
		}
		lastAllocated, settled = allocated, min(settled, held)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
