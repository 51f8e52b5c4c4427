package report

import (
	"fmt"
	"strings"
)

func (t Target) cells() string {
	goal, measured := quantity(t.Limit, t.Unit), quantity(t.Measured, t.Unit)
	if measured == goal && t.Measured < t.Limit {
		measured = "just under " + measured
	} else if measured == goal && t.Measured > t.Limit {
		measured = "just over " + measured
	}
	return fmt.Sprintf("%s %s | %s", t.Bound, goal, measured)
}

// Markdown gives all of the scenario's figures and targets, as the benchmark prints them.
func (s *Scenario) Markdown(name string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n`make bench ARGS='-only %s -seconds %g -rounds %d'`, %s, %s",
		s.Title, name, s.Seconds, s.Rounds, s.Version, s.Date)
	if s.Stolen >= 0.005 {
		fmt.Fprintf(&b, ", %.0f%% of CPU time stolen", 100*s.Stolen)
	}
	b.WriteString("\n\n")
	b.WriteString("| Figure | Median | Lowest to highest |\n|---|--:|--:|\n")
	for _, f := range s.Figures {
		spread := "one run"
		if len(f.Samples) > 1 {
			spread = number(f.Min()) + " to " + number(f.Max())
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", f.Label, quantity(f.Median(), f.Unit), spread)
	}
	if len(s.Targets) > 0 {
		b.WriteString("\n| Target | Goal | Measured | Met |\n|---|---|--:|---|\n")
	}
	for _, t := range s.Targets {
		met := "**no**"
		if t.Met() {
			met = "yes"
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", t.Label, t.cells(), met)
	}
	return b.String() + "\n"
}
