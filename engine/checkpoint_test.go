package engine

import (
	"errors"
	"os"
	"testing"
)

// spell proposes one entry for each letter. The state machine is their concatenation.
func (r *rig) spell(l *Log, letters string) {
	for _, c := range letters {
		r.propose(l, []byte(string(c)))
	}
}

func replay(l *Log) (text string, at Index, err error) {
	at, err = l.Replay(func(b []byte) error { text = string(b); return nil }, func(e Entry) { text += string(e.Data) })
	return text, at, err
}

func wantReplay(t *testing.T, l *Log, want string) {
	t.Helper()
	if text, at, err := replay(l); text != want || at != l.State().Applied || err != nil || l.Damaged() {
		t.Fatalf("Replay = %q at %d, %v; want %q at %d", text, at, err, want, l.State().Applied)
	}
}

// checkpointedAs returns a log that spells "abcde", of which only the checkpoint holds "abc".
func checkpointedAs(t *testing.T, name uint64) *rig {
	r := newRig(t)
	l := r.create(name, Internal)
	r.spell(l, "abc")
	check(t, l.SaveCheckpoint(4, []byte("abc")))
	r.spell(l, "de")
	r.clean()
	if floor, _ := l.Span(); floor != 4 || l.firstIndex() != 5 {
		t.Fatalf("floor %d and first entry %d after a checkpoint at 4", floor, l.firstIndex())
	}
	return r
}

func TestReplayNeedsNoCheckpointWhileEntriesRemain(t *testing.T) {
	r := newRig(t)
	wantReplay(t, r.create(1, Internal), "")
	r.spell(r.log(1), "ab")
	check(t, r.log(1).SaveCheckpoint(3, []byte("ab")))
	check(t, os.Remove(r.log(1).checkpointPath()))
	r.reopen()
	wantReplay(t, r.log(1), "ab")
	r.wantSound()
}

func TestCheckpointStandsInForEntries(t *testing.T) {
	r := checkpointedAs(t, 1)
	flipByte(t, r.log(1).checkpointPath(), 17)
	r.reopen()
	wantReplay(t, r.log(1), "abcde")

	other := newRig(t)
	must(other.copyLog(r.log(1), []byte("abcde")).Install(nil, HardState{}))
	other.spell(other.log(1), "f")
	other.reopen()
	wantReplay(t, other.log(1), "abcdef")

	check(t, os.Remove(other.log(1).checkpointPath()))
	if _, _, err := replay(other.log(1)); !errors.Is(err, ErrCorrupt) {
		t.Fatalf("Replay of a copy without its checkpoint: %v", err)
	}
}

func TestLostCheckpointIsReportedUntilRepaired(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"missing": os.Remove,
		"cut":     func(path string) error { return os.Truncate(path, 10) },
	} {
		t.Run(name, func(t *testing.T) {
			r := checkpointedAs(t, 1)
			check(t, damage(r.log(1).checkpointPath()))
			r.reopen()
			if _, _, err := replay(r.log(1)); !errors.Is(err, ErrCorrupt) || !r.log(1).Damaged() {
				t.Fatalf("Replay = %v", err)
			}
			r.repair()
			wantReplay(t, r.log(1), "de")
		})
	}
}

func TestRepairSkipsIndexesThatTheCheckpointHasSeen(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Internal)
	r.spell(l, "a")
	r.propose(l, []byte("<b>"))
	r.spell(l, "c")
	check(t, l.SaveCheckpoint(4, []byte("a<b>c")))
	r.opts.Dir = r.image()
	flipHead(t, r.opts.Dir, "<b>")
	r.reopen()
	if text, at, _ := replay(r.log(1)); text != "a<b>c" || at != 4 || !r.log(1).State().Lost {
		t.Fatalf("Replay = %q at %d; state %+v", text, at, r.log(1).State())
	}
	r.repair()
	r.spell(r.log(1), "d")
	r.reopen()
	wantReplay(t, r.log(1), "a<b>cd")
}

func TestLogFoundedByImport(t *testing.T) {
	r := newRig(t)
	var l *Log
	for i, snapshot := range []string{"", "xy"} {
		m := r.Import(State{Name: 1, Replica: 1, Applied: Index(1 + 9*i), FloorTerm: 1, Lost: true, Membership: Membership{Voters: []uint64{1}}}, []byte(snapshot))
		check(t, m.Finish())
		r.spell(must(m.Install(l, HardState{})), "z")
		r.reopen()
		check(t, r.Repair(Report{}))
		if l = r.log(1); l.State().Lost || !l.State().needsCheckpoint {
			t.Fatalf("state %+v", l.State())
		}
		wantReplay(t, l, snapshot+"z")
	}
}
