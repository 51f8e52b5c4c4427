package engine

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"testing"
)

const commitText, transactionText = "<a commit>", "<a transaction's record>"

func bookkeepingOptions(dir string) Options {
	opts := testOptions(dir)
	opts.Bookkeeping = func(_ uint64, data []byte) bool { return string(data) == commitText }
	return opts
}

func (r *rig) checkpointAndWait(l *Log) {
	r.t.Helper()
	check(r.t, l.SaveCheckpoint(l.State().Applied, []byte("state")))
	r.pass(2 * MaxDeadAge)
}

func TestOldCommitsRewriteNoLiveSegment(t *testing.T) {
	r := openRig(t, bookkeepingOptions(t.TempDir()))
	topic, group := r.create(1, Plain), r.create(2, Internal)
	for range 3 {
		r.fill(topic, 4, 10, 10_000)
		r.propose(group, []byte(commitText))
		// This one is copied by the roll, and leaves an orphan.
		r.commit(Update{Log: group, Entries: []Entry{{Index: group.State().Last + 1, Term: 1, Data: []byte(commitText)}}})
		r.seal()
		r.catchUp()
	}
	r.reopen()
	before := r.sealedSegments()[:3]
	r.checkpointAndWait(r.log(2))
	if floor, last := r.log(2).Span(); floor != last {
		t.Fatalf("the commits are not dead: the floor is %d of %d", floor, last)
	}
	for i, s := range before {
		if r.segments[i] != s {
			t.Errorf("segment %d was rewritten", s.ID)
		}
	}
}

func TestOldTransactionsStillLeaveTheDisk(t *testing.T) {
	for _, fate := range []string{"sealed", "crashed", "copied by a roll", "replaced", "merged"} {
		t.Run(fate, func(t *testing.T) {
			r := openRig(t, bookkeepingOptions(t.TempDir()))
			topic, group := r.create(1, Plain), r.create(2, Internal)
			r.commit(Update{Log: group, Entries: []Entry{{Index: 2, Term: 1, Data: []byte(transactionText)}}})
			switch fate {
			case "copied by a roll":
				r.seal()
			case "replaced":
				r.commit(Update{Log: group, Entries: []Entry{{Index: 2, Term: 2, Data: []byte(commitText)}}})
			}
			r.catchUp()
			if fate == "merged" {
				for range minMerge {
					r.fill(topic, 1, 1, 100)
					r.seal()
				}
				r.clean()
			}
			r.fill(topic, 4, 10, 10_000)
			if fate == "crashed" {
				r = openRig(t, bookkeepingOptions(r.image()))
				r.catchUp()
			}
			r.seal()
			r.checkpointAndWait(r.log(2))
			check(t, filepath.WalkDir(r.dir, func(path string, d fs.DirEntry, err error) error {
				if err == nil && !d.IsDir() && bytes.Contains(written(path), []byte(transactionText)) {
					t.Errorf("%s still holds the record", path)
				}
				return err
			}))
		})
	}
}
