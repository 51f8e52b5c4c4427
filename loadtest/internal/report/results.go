// Package report keeps the benchmark's results in one JSON file, and writes the table and the chart of the
// performance page from that file alone. It measures nothing.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Results holds the latest run of each scenario, by name.
type Results map[string]*Scenario

// Scenario is one run of one scenario, with the circumstances of that run.
type Scenario struct {
	Title   string   `json:"title"`
	Chart   bool     `json:"chart,omitempty"`
	Date    string   `json:"date"`
	Machine string   `json:"machine"`
	Version string   `json:"version"`
	Peers   []string `json:"peers,omitempty"`
	Seconds float64  `json:"seconds"`
	Rounds  int      `json:"rounds"`
	// Stolen is the share of the processors' time that a virtual machine's host kept from it meanwhile.
	Stolen  float64   `json:"stolen,omitempty"`
	Figures []*Figure `json:"figures"`
	Targets []Target  `json:"targets"`
}

// Figure is a measured quantity, with at least one sample.
type Figure struct {
	Label   string    `json:"label"`
	Unit    string    `json:"unit"`
	Samples []float64 `json:"samples"`
}

// Bound says on which side of its limit a target is met.
type Bound string

const (
	AtLeast Bound = "at least"
	Above   Bound = "above"
	AtMost  Bound = "at most"
	Under   Bound = "under"
)

// Target compares a value worked out from figures with its limit.
type Target struct {
	Label    string  `json:"label"`
	Measured float64 `json:"measured"`
	Bound    Bound   `json:"bound"`
	Limit    float64 `json:"limit"`
	Unit     string  `json:"unit"`
}

// Met reports whether the measured value is on the right side of the limit.
func (t Target) Met() bool {
	switch t.Bound {
	case AtLeast:
		return t.Measured >= t.Limit
	case Above:
		return t.Measured > t.Limit
	case AtMost:
		return t.Measured <= t.Limit
	case Under:
		return t.Measured < t.Limit
	}
	return false
}

// Median is the middle sample, or the mean of the middle two.
func (f *Figure) Median() float64 {
	sorted := slices.Sorted(slices.Values(f.Samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Min is the lowest sample.
func (f *Figure) Min() float64 { return slices.Min(f.Samples) }

// Max is the highest sample.
func (f *Figure) Max() float64 { return slices.Max(f.Samples) }

// Figure returns the figure with this label, or nil.
func (s *Scenario) Figure(label string) *Figure {
	for _, f := range s.Figures {
		if f.Label == label {
			return f
		}
	}
	return nil
}

// Add records a sample, and returns the figure that now holds it.
func (s *Scenario) Add(label, unit string, sample float64) *Figure {
	f := s.Figure(label)
	if f == nil {
		f = &Figure{Label: label, Unit: unit}
		s.Figures = append(s.Figures, f)
	}
	f.Samples = append(f.Samples, sample)
	return f
}

// Expect records a target.
func (s *Scenario) Expect(label string, measured float64, bound Bound, limit float64, unit string) {
	s.Targets = append(s.Targets, Target{Label: label, Measured: measured, Bound: bound, Limit: limit, Unit: unit})
}

// Load reads a results file. A missing one holds no results.
func Load(path string) (Results, error) {
	results := Results{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return results, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &results)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return results, nil
}

// Save writes the results file.
func (r Results) Save(path string) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// number gives three significant digits, with thousands separated.
func number(v float64) string {
	if v < 0 {
		return "-" + number(-v)
	}
	if v < 0.001 {
		return "0"
	}
	var rounded float64
	_, _ = fmt.Sscan(fmt.Sprintf("%.3g", v), &rounded)
	if rounded < 1000 {
		return fmt.Sprint(rounded)
	}
	text := fmt.Sprintf("%.0f", rounded)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func quantity(v float64, unit string) string {
	if unit == "×" || strings.HasPrefix(unit, "%") {
		return number(v) + unit
	}
	return number(v) + " " + unit
}
