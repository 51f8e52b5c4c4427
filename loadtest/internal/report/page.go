package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	beginMarker = "<!-- begin results: written by `make bench` -->\n"
	endMarker   = "<!-- end results -->\n"
	chartName   = "performance.svg"
)

// WritePage replaces the marked part of the Markdown page, and writes the chart beside it. Scenarios appear in the
// given order.
func (r Results) WritePage(page string, order []string) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), beginMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s needs the lines %q and %q", page, beginMarker, endMarker)
	}
	var names, missing []string
	var charted []*Scenario
	for _, name := range order {
		if r[name] == nil {
			missing = append(missing, "`"+name+"`")
			continue
		}
		names = append(names, name)
		if r[name].Chart {
			charted = append(charted, r[name])
		}
	}
	var b strings.Builder
	b.WriteString(before + beginMarker + "\n")
	if len(charted) > 0 {
		if err := os.WriteFile(filepath.Join(filepath.Dir(page), chartName), []byte(chart(charted)), 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&b, "![Bar chart of records a second; the tables below hold the same figures](%s)\n\n", chartName)
	}
	b.WriteString(r.summary(names))
	if len(missing) > 0 {
		fmt.Fprintf(&b, "Not measured: %s.\n\n", strings.Join(missing, ", "))
	}
	for _, name := range names {
		b.WriteString(r[name].Markdown(name))
	}
	return os.WriteFile(page, []byte(b.String()+endMarker+after), 0o644)
}

// summary names the machines and peers, and puts the missed targets where nobody can overlook them.
func (r Results) summary(names []string) string {
	if len(names) == 0 {
		return ""
	}
	var machines, peers, missed []string
	targets := 0
	for _, name := range names {
		machines, peers = append(machines, r[name].Machine), append(peers, r[name].Peers...)
		for _, t := range r[name].Targets {
			targets++
			if !t.Met() {
				missed = append(missed, fmt.Sprintf("| `%s` | %s | %s |\n", name, t.Label, t.cells()))
			}
		}
	}
	text := fmt.Sprintf("Measured on: %s.\n", distinct(machines))
	if len(peers) > 0 {
		text += fmt.Sprintf("Peers: %s.\n", distinct(peers))
	}
	text += fmt.Sprintf("\n%d of %d targets are met.", targets-len(missed), targets)
	if len(missed) > 0 {
		text += " These are missed:\n\n| Scenario | Target | Goal | Measured |\n|---|---|---|--:|\n" + strings.Join(missed, "")
		return text + "\n"
	}
	return text + "\n\n"
}

func distinct(list []string) string {
	slices.Sort(list)
	return strings.Join(slices.Compact(list), "; ")
}

func (t Target) cells() string {
	goal, measured := quantity(t.Limit, t.Unit), quantity(t.Measured, t.Unit)
	if measured == goal && t.Measured < t.Limit {
		measured = "just under " + measured
	} else if measured == goal && t.Measured > t.Limit {
		measured = "just over " + measured
	}
	return fmt.Sprintf("%s %s | %s", t.Bound, goal, measured)
}

// Markdown gives the scenario's section of the page.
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
