package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNumbers(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.04567: "0.0457", 2.5: "2.5", 999.7: "1,000", -12.34: "-12.3", 1234567: "1,230,000"} {
		if got := number(v); got != want {
			t.Errorf("%v: got %s, want %s", v, got, want)
		}
	}
}

func TestATargetAtItsLimit(t *testing.T) {
	for bound, want := range map[Bound][3]bool{
		AtLeast: {false, true, true}, Above: {false, false, true}, AtMost: {true, true, false}, Under: {true, false, false},
	} {
		for measured, met := range want {
			if got := (Target{Measured: float64(measured), Bound: bound, Limit: 1}).Met(); got != met {
				t.Errorf("%d %s 1: got %v", measured, bound, got)
			}
		}
	}
}

func TestARerunReplacesOnlyItsScenario(t *testing.T) {
	dir := t.TempDir()
	file, page := filepath.Join(dir, "results.json"), filepath.Join(dir, "page.md")
	if err := os.WriteFile(page, []byte("above\n"+beginMarker+endMarker+"below\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	rows := []Row{
		{Title: "First", Scenario: "a", Brock: "Brock"},
		{Title: "Second", Scenario: "b", Brock: "Brock"},
		{Title: "Never run", Scenario: "c", Brock: "Brock"},
	}
	run := func(name string, samples ...float64) {
		t.Helper()
		results, err := Load(file)
		if err != nil {
			t.Fatal(err)
		}
		s := &Scenario{Title: name + " & <more>", Chart: true}
		for _, sample := range samples {
			s.Add("Brock", RecordsPerSecond, sample)
		}
		results[name] = s
		if err := results.Save(file); err != nil {
			t.Fatal(err)
		}
		if err := results.WritePage(page, rows); err != nil {
			t.Fatal(err)
		}
	}
	run("a", 777)
	run("b", 9, 1, 2, 4)
	run("a", 30, 10, 20)

	text, _ := os.ReadFile(page)
	for _, want := range []string{"above\n", "below\n", "| First | 20 records/s |  |  |\n| Second | 3 records/s |  |  |\n\n"} {
		if !strings.Contains(string(text), want) {
			t.Fatalf("want %q in:\n%s", want, text)
		}
	}
	svg, _ := os.ReadFile(filepath.Join(dir, chartName))
	var parsed struct {
		Lines []struct{} `xml:"line"`
	}
	if err := xml.Unmarshal(svg, &parsed); err != nil || len(parsed.Lines) != 2 {
		t.Fatalf("%v in:\n%s", err, svg)
	}
}

func TestAFigureThatRoundsToItsGoalSaysWhichSideItIsOn(t *testing.T) {
	for measured, want := range map[float64]string{2.998: "just under 3×", 3: "3×", 3.002: "just over 3×", 2.9: "2.9×"} {
		if got := (Target{Measured: measured, Bound: AtLeast, Limit: 3, Unit: "×"}).cells(); got != "at least 3× | "+want {
			t.Errorf("%v: got %q, want %q", measured, got, want)
		}
	}
}

func TestARowShowsBrocksLeadOverAPeersBestSetUp(t *testing.T) {
	rows := []Row{{Title: "Row", Scenario: "a", Brock: "Brock", NATS: []string{"low", "high"}}}
	for unit, want := range map[string]string{
		RecordsPerSecond: "| Row | 60 records/s |  | 30 (2×) |\n",
		"ms":             "| Row | 60 ms |  | 15 (0.25×) |\n",
	} {
		s := &Scenario{}
		s.Add("Brock", unit, 60)
		s.Add("low", unit, 15)
		s.Add("high", unit, 30)
		table, err := Results{"a": s}.table(rows)
		if err != nil || !strings.HasSuffix(table, want) {
			t.Errorf("%s: got %q, %v", unit, table, err)
		}
	}
}

func TestALabelThatWasNotReportedIsAnError(t *testing.T) {
	s := &Scenario{}
	s.Add("Brock", "ms", 1)
	for _, row := range []Row{{Scenario: "a", Brock: "absent"}, {Scenario: "a", Brock: "Brock", Redis: []string{"absent"}}} {
		_, err := Results{"a": s}.table([]Row{row})
		if err == nil || !strings.Contains(err.Error(), `no figure "absent": run it again with -only a`) {
			t.Errorf("%+v: got %v", row, err)
		}
	}
}
