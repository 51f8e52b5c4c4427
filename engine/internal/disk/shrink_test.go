package disk

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestShrinkingGoesInStepsAndSparesLinkedFiles(t *testing.T) {
	const size = 3*shrinkBytes + 1
	for name, test := range map[string]struct {
		steps  int
		linked bool
		want   []int64
	}{
		"to the end":  {9, false, []int64{size, size - shrinkBytes, size - 2*shrinkBytes, 1}},
		"in a hurry":  {1, false, []int64{size, size - shrinkBytes, size - shrinkBytes}},
		"hard-linked": {9, true, []int64{size}},
	} {
		path := filepath.Join(t.TempDir(), "log")
		err := os.WriteFile(path, make([]byte, size), 0o600)
		if err == nil && test.linked {
			err = os.Link(path, path+".snapshot")
		}
		if err != nil {
			t.Fatal(err)
		}
		var sizes []int64
		look := func() bool {
			info, err := os.Stat(path)
			if err != nil {
				t.Fatal(err)
			}
			sizes = append(sizes, info.Size())
			return len(sizes) <= test.steps
		}
		Shrink(path, look)
		if look(); !slices.Equal(sizes, test.want) {
			t.Errorf("%s: the sizes were %v, want %v", name, sizes, test.want)
		}
	}
}
