package engine

import (
	"testing"
)

func TestLargeStoreIsMeasuredLessOften(t *testing.T) {
	for _, c := range []struct {
		name    string
		full    bool
		putsOff bool
	}{{"with room", false, true}, {"on a full disk", true, false}} {
		t.Run(c.name, func(t *testing.T) {
			opts := testOptions(t.TempDir())
			opts.extentsEachPass = 1
			if !c.full {
				opts.MinFreeBytes = 1
			}
			r := openRig(t, opts)
			for name := range uint64(30) {
				r.fill(r.create(name+1, Plain), 2, 1, 10)
			}
			r.seal()
			r.clean()
			l := r.log(1)
			first := l.segments[0]

			r.propose(l, EncodeTrim(1))
			r.clean()
			if first.Unlisted() == c.putsOff {
				t.Errorf("rewritten in the next pass: %v", first.Unlisted())
			}
			r.now = r.now.Add(maxUsageLife)
			r.clean()
			if !first.Unlisted() {
				t.Error("the trimmed record is still on disk")
			}
			wantNumbered(t, l, 1, 2)
			wantNumbered(t, r.log(30), 0, 2)
		})
	}
}
