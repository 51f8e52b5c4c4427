package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brocklog/brock/loadtest/internal/report"
)

func TestEachRowPicksFiguresThatItsScenarioReported(t *testing.T) {
	for _, row := range Table {
		if !slices.ContainsFunc(All, func(s Scenario) bool { return s.Name == row.Scenario }) {
			t.Errorf("the row %q names no scenario", row.Title)
		}
	}
	results, err := report.Load("../../results.json")
	if err != nil || len(results) == 0 {
		t.Fatalf("%d results, %v", len(results), err)
	}
	text, err := os.ReadFile("../../../docs/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	page := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(page, text, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := results.WritePage(page, Table); err != nil {
		t.Fatal(err)
	}
}
