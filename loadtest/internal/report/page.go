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

// WritePage puts the chart and the table of rows into the marked part of a Markdown page. The chart's file goes beside it.
func (r Results) WritePage(page string, rows []Row) error {
	table, err := r.table(rows)
	if err != nil {
		return err
	}
	var shown, charted []*Scenario
	for _, row := range rows {
		s := r[row.Scenario]
		if s == nil || slices.Contains(shown, s) {
			continue
		}
		shown = append(shown, s)
		if s.Chart {
			charted = append(charted, s)
		}
	}
	if err := os.WriteFile(filepath.Join(filepath.Dir(page), chartName), []byte(chart(charted)), 0o644); err != nil {
		return err
	}
	image := fmt.Sprintf("![Bar chart of records a second, for Brock and its peers](%s)\n", chartName)
	return replaceMarked(page, image+"\n"+table+"\n"+circumstances(shown))
}

// WriteHeadlines puts a table of the headline rows into the marked part of a Markdown page.
func (r Results) WriteHeadlines(page string, rows []Row) error {
	headlines := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return !row.Headline })
	table, err := r.table(headlines)
	if err != nil {
		return err
	}
	return replaceMarked(page, table)
}

func replaceMarked(page, results string) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), beginMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s needs the lines %q and %q", page, beginMarker, endMarker)
	}
	return os.WriteFile(page, []byte(before+beginMarker+"\n"+results+"\n"+endMarker+after), 0o644)
}

// circumstances names every machine, build and peer, so that figures from different runs cannot pass for one run.
func circumstances(scenarios []*Scenario) string {
	var machines, programs []string
	for _, s := range scenarios {
		machines = append(machines, s.Machine)
		programs = append(programs, s.Version)
		programs = append(programs, s.Peers...)
	}
	return fmt.Sprintf("Measured on %s, with %s.\n", distinct(machines), distinct(programs))
}

func distinct(list []string) string {
	slices.Sort(list)
	return strings.Join(slices.Compact(list), "; ")
}
