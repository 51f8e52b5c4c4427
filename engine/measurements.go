package engine

import (
	"maps"
	"time"

	"github.com/brocklog/brock/engine/internal/segment"
)

// Measuring a segment visits each of its extents, and a large store has millions. So there the compactor goes by a recent
// measurement. That can only put a rewrite off: what a rewrite keeps, and which segments are removed, it works out anew.

const (
	// defaultExtentsEachPass is how many extents are few enough to measure in every pass.
	defaultExtentsEachPass = 100_000
	// usageLifePerExtent keeps the measuring to about a thousandth of a core, until maxUsageLife is reached.
	usageLifePerExtent = 100 * time.Microsecond
	maxUsageLife       = 5 * time.Minute
)

// measurement is a segment's usage at one time.
type measurement struct {
	segmentUsage
	atMs int64
}

// paceMeasuring decides how long measurements last in this pass, and forgets those of segments that are gone.
func (c *compactor) paceMeasuring(sealed []*segment.Segment) {
	e := c.engine
	extents := 0
	for _, s := range sealed {
		extents += s.ExtentCount()
	}
	// A full disk cannot wait.
	if extents <= e.extentsEachPass || !e.HasRoom(0) {
		e.measurements = nil
		return
	}
	c.usageLifeMs = min(time.Duration(extents)*usageLifePerExtent, maxUsageLife).Milliseconds()
	if e.measurements == nil {
		e.measurements = map[*segment.Segment]measurement{}
	}
	maps.DeleteFunc(e.measurements, func(s *segment.Segment, _ measurement) bool { return s.Unlisted() })
}

// recentUsage is measure, or what that last gave. It needs the engine's mu.
func (c *compactor) recentUsage(s *segment.Segment) segmentUsage {
	measurements := c.engine.measurements
	last, known := measurements[s]
	ageMs := c.nowMs - last.atMs
	if known && 0 <= ageMs && ageMs < c.usageLifeMs {
		return last.segmentUsage
	}
	u := c.measure(s)
	if measurements != nil {
		measurements[s] = measurement{u, c.nowMs}
	}
	return u
}
