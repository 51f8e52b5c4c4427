package chaos

import (
	"testing"

	"github.com/brocklog/brock/internal/overlay"
	"github.com/brocklog/brock/loadtest/chaos/rig"
)

// Building the variants takes minutes. This tells at once that the source has moved from under one.
func TestPatchesFitTheSource(t *testing.T) {
	for _, m := range append([]mutant{{name: "movable clock", patches: rig.MovableClock}}, mutants...) {
		if _, err := overlay.Apply("../..", m.patches); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
}
