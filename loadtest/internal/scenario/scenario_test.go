package scenario

import (
	"slices"
	"strings"
	"testing"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/testbed"
)

func runScenario(t *testing.T, f func(*run)) (*report.Scenario, error) {
	lab := &Lab{Config: Config{Seconds: 0.001, Rounds: 3, Quick: true}, bed: &testbed.Bed{Dir: t.TempDir()}}
	return lab.Run(t.Context(), Scenario{run: f})
}

func TestContendersTakeTurns(t *testing.T) {
	var order []string
	entry := func(label string) contender {
		return contender{label, func(*run) rig {
			order = append(order, label)
			return rig{}
		}}
	}
	result, err := runScenario(t, func(r *run) { r.contest(entry("a"), entry("b"), entry("c")) })
	if got := strings.Join(order, ""); err != nil || got != "abcbcacab" || len(result.Figure("b").Samples) != 3 {
		t.Fatalf("order %s, %v", got, err)
	}
}

func TestALostRecordGivesNoFigures(t *testing.T) {
	result, err := runScenario(t, func(r *run) {
		r.contest(contender{"lossy", func(*run) rig {
			step := func() (int, error) { return 1, nil }
			return rig{[]load.Step{step}, func(records int64) { check(sameCount("lossy", records-1, records)) }}
		}})
	})
	if result != nil || err == nil || !strings.Contains(err.Error(), "lossy") {
		t.Fatalf("got %v, %v", result, err)
	}
}

func TestATargetIsSetAgainstTheFasterPeer(t *testing.T) {
	result, err := runScenario(t, func(r *run) {
		for label, rate := range map[string]float64{"Brock": 60, "slow": 10, "fast": 30} {
			r.Add(label, report.RecordsPerSecond, rate)
		}
		r.compare("both", "Brock", report.AtLeast, 3, "slow", "fast")
		r.compare("left out", "Brock", report.AtLeast, 3, "absent")
	})
	want := []report.Target{{Label: "both", Measured: 2, Bound: report.AtLeast, Limit: 3, Unit: "×"}}
	if err != nil || !slices.Equal(result.Targets, want) {
		t.Fatalf("got %+v, %v", result, err)
	}
}

func TestAPassMustReadExactlyWhatIsStored(t *testing.T) {
	for _, c := range []struct {
		pages []int
		fails bool
	}{{[]int{6, 4, 10}, false}, {[]int{6, 5}, true}, {[]int{6, 0}, true}} {
		var page int
		step := reader{func(int) error { return nil }, func(int) (int, error) { return page, nil }}.step(10)
		var err error
		for _, page = range c.pages {
			if _, err = step(); err != nil {
				break
			}
		}
		if (err != nil) != c.fails {
			t.Errorf("pages %v: %v", c.pages, err)
		}
	}
}
