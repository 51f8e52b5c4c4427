package engine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

const scrubProgressName = "scrub"

// scrubProgress lets the scrub go on after a restart. Its file is only advice, so it is
// not synced, and a failure to write or read it costs no more than a pass begun again.
type scrubProgress struct {
	// BeganMs is when the newest pass began, and CoveredMs when the newest whole one did.
	BeganMs   int64 `json:"began_ms"`
	CoveredMs int64 `json:"covered_ms"`
	// The pass has yet to read the segments numbered [NextSegment, LastSegment]. NextSegment is 0 between passes.
	NextSegment uint64 `json:"next_segment"`
	LastSegment uint64 `json:"last_segment"`
	// Incomplete says that the pass had to leave something out.
	Incomplete bool `json:"incomplete,omitempty"`
	// Damaged lists the segments in which damage was found.
	Damaged []uint64 `json:"damaged,omitempty"`
}

func (p *scrubProgress) underWay() bool { return p.NextSegment > 0 }

func loadScrubProgress(dir string, now time.Time) scrubProgress {
	var p scrubProgress
	content, err := os.ReadFile(filepath.Join(dir, scrubProgressName))
	if err == nil {
		err = json.Unmarshal(content, &p)
	}
	if err != nil {
		// A pass is due at once, and nothing is overdue yet.
		return scrubProgress{CoveredMs: now.UnixMilli()}
	}
	// A clock that was once far ahead must not put the next pass off.
	p.BeganMs = min(p.BeganMs, now.UnixMilli())
	p.CoveredMs = min(p.CoveredMs, now.UnixMilli())
	return p
}

func (p *scrubProgress) save(dir string) {
	content, err := json.Marshal(p)
	if err == nil {
		_ = os.WriteFile(filepath.Join(dir, scrubProgressName), content, 0o600)
	}
}
