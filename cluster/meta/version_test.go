package meta

import (
	"errors"
	"testing"

	"github.com/brocklog/brock/internal/problem"
)

func TestNewerMetadataIsNeverTakenForDamageOrDropped(t *testing.T) {
	for entry, newer := range map[string]bool{
		`{"base":1,"unheard_of":{}}`:                  true,
		`{"base":1,"member":{"id":2,"zone":"north"}}`: true,
		`{"base":1,"raise_to":99}`:                    true,
		`{"base":`:                                    false,
		`{"topic":{"partitions":3}}`:                  false,
	} {
		if _, err := Empty().Apply(2, []byte(entry)); err == nil || errors.Is(err, problem.ErrNewerFormat) != newer {
			t.Errorf("%s gave %v", entry, err)
		}
	}
	for _, snapshot := range []string{`{"unheard_of":[]}`, `{"cluster_version":99}`} {
		if _, err := Parse([]byte(snapshot)); !errors.Is(err, problem.ErrNewerFormat) {
			t.Errorf("%s gave %v", snapshot, err)
		}
	}
}
