package main

import (
	"context"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

const (
	// gcPercent lets a small heap grow well past what is live, since requests make
	// short-lived garbage. The memory limit takes over once the heap is large.
	gcPercent = 300
	// baseMemoryBytes is for all but --buffer-bytes: the engine, its caches and the connections.
	baseMemoryBytes = 240 << 20
	// minContainerBytes is the least memory in which the largest requests can be served.
	minContainerBytes = 512 << 20
	minBufferBytes    = 8 << 20

	paceInterval = 5 * time.Second
	// The server counts as idle in an interval in which it allocates less than idleBytes.
	idleBytes = 2 << 20
	// spareBytes is how much unused memory an idle server may keep.
	spareBytes = 8 << 20
)

// memoryPlan is how much memory the server means to use.
type memoryPlan struct {
	// containerBytes is the limit past which the kernel kills the process, or 0 for none.
	containerBytes int64
	bufferBytes    int64
	// heapBytes is the garbage collector's soft limit.
	heapBytes int64
	// fitted says that the container's limit lowered one of the two.
	fitted bool
}

// containerMemoryLimit returns the limit of the process's control group, or 0 if it has none that can be read.
func containerMemoryLimit() int64 {
	limit, err := memlimit.FromCgroup()
	if err != nil || limit > math.MaxInt64 {
		return 0
	}
	return int64(limit)
}

// fitMemory gives the heap at most three quarters of a container, which leaves the rest to the
// program's code and the files that it maps. Requests get at most a quarter, unless the operator chose.
func fitMemory(containerBytes, bufferBytes int64, bufferGiven bool) memoryPlan {
	wanted := baseMemoryBytes + bufferBytes
	plan := memoryPlan{containerBytes: containerBytes, bufferBytes: bufferBytes, heapBytes: wanted}
	if containerBytes == 0 {
		return plan
	}
	if !bufferGiven {
		plan.bufferBytes = max(min(bufferBytes, containerBytes/4), minBufferBytes)
	}
	plan.heapBytes = min(baseMemoryBytes+plan.bufferBytes, containerBytes/4*3)
	plan.fitted = plan.heapBytes < wanted
	return plan
}

func (p memoryPlan) announce(log *slog.Logger) {
	if !p.fitted {
		return
	}
	size := func(n int64) string { return humanize.IBytes(uint64(n)) }
	log = log.With("container", size(p.containerBytes), "buffer_bytes", size(p.bufferBytes), "heap", size(p.heapBytes))
	switch {
	case p.containerBytes < minContainerBytes:
		log.Warn("the container has less than the " + size(minContainerBytes) + " of memory that Brock needs, so large requests may get it killed; raise its limit")
	case p.bufferBytes > p.containerBytes/4:
		log.Warn("--buffer-bytes is over a quarter of the container's memory, so heavy load may get Brock killed; lower it, or raise the container's limit")
	default:
		log.Info("memory is fitted to the container's limit")
	}
}

// paceCollector tunes the garbage collector until ctx ends: little work under
// load, a bounded heap under overload, and memory given back once the load has
// gone. GOGC and GOMEMLIMIT, if set, win.
func paceCollector(ctx context.Context, heapBytes int64) {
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
			debug.SetMemoryLimit(max(heapBytes, int64(live+live/3)))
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
