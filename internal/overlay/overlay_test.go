package overlay

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPatchMustMatchExactlyOnce(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "a.go")
	if err := os.WriteFile(path, []byte("one two two"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := Apply(root, []Patch{{"*.go", "one", "${0}!"}, {"*.go", "!", "?"}})
	if err != nil || string(got[path]) != "one? two two" {
		t.Fatalf("got %q, %v", got, err)
	}
	for _, find := range []string{"two", "three"} {
		if _, err := Apply(root, []Patch{{"*.go", find, ""}}); err == nil || !strings.Contains(err.Error(), "not once") {
			t.Errorf("%s: got %v", find, err)
		}
	}
}
