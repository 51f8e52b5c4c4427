package journal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/internal/record"
)

func require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pairOf(key string, body []byte) Pair {
	p := Pair{Key: []byte(key), Value: append(make([]byte, checksum.Bytes), body...)}
	checksum.Stamp(p.Key, p.Value)
	return p
}

func frameOf(seq, bodyBytes int) Frame {
	body := bytes.Repeat([]byte{byte(seq) | 0x80}, bodyBytes)
	return Frame{Seq: uint64(seq), Offsets: record.Offset(10 * seq), Pairs: []Pair{pairOf("entry", body), pairOf("state", []byte{byte(seq)})}}
}

// sample is a journal's bytes. Frame n lies between ends[n-1] and ends[n].
type sample struct {
	tag  Tag
	file []byte
	ends []int
}

func write(t *testing.T, frames ...Frame) sample {
	dir := t.TempDir()
	w, err := Create(dir)
	require(t, err)
	s := sample{tag: w.Tag(), ends: []int{0}}
	for _, f := range frames {
		require(t, w.Append(f))
		s.ends = append(s.ends, int(w.end()))
	}
	require(t, w.Close())
	s.file, err = os.ReadFile(filepath.Join(dir, FileName))
	require(t, err)
	return s
}

// outcome lists the frames that a replay visits, with a ! for each damaged value, and then its reach.
func (s sample) outcome(t *testing.T, path string, syncedSeq uint64) (text string) {
	require(t, os.WriteFile(path, s.file, 0o600))
	file, err := os.Open(path)
	require(t, err)
	defer file.Close()
	reach, err := replay(file, s.tag, syncedSeq, func(f Frame) error {
		text += fmt.Sprint(f.Seq)
		for _, p := range f.Pairs {
			if _, err := checksum.Verify(p.Key, p.Value); err != nil {
				text += "!"
			}
		}
		return nil
	})
	require(t, err)
	if reach.Offsets != record.Offset(10*reach.Seq) {
		t.Fatalf("the reach is %+v", reach)
	}
	return fmt.Sprint(text, " of ", reach.Seq)
}

func TestFramesOfEverySizeComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var frames []Frame
	for _, size := range []int{0, blockBytes - 69, blockBytes, 2*bufferBytes + 1, 5, smallFrameBytes, windowBytes, 1} {
		frames = append(frames, frameOf(len(frames)+1, size))
	}
	for range 40 {
		frames = append(frames, frameOf(len(frames)+1, random.IntN(1<<random.IntN(18))))
	}
	s := write(t, frames...)
	if rest := s.file[s.ends[len(frames)]:]; len(rest) > aheadBytes+blockBytes || len(bytes.Trim(rest, "\x00")) > 0 {
		t.Fatalf("%d bytes follow the last frame, or they are not all zero", len(rest))
	}
	path := filepath.Join(t.TempDir(), FileName)
	require(t, os.WriteFile(path, s.file, 0o600))
	same := func(a, b Pair) bool { return bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value) }
	require(t, Read(path, func(f Frame) error {
		if f.Seq != frames[0].Seq || f.Offsets != frames[0].Offsets || !slices.EqualFunc(f.Pairs, frames[0].Pairs, same) {
			t.Fatalf("frame %d came back changed", frames[0].Seq)
		}
		frames = frames[1:]
		return nil
	}))
	if len(frames) > 0 {
		t.Fatalf("%d frames did not come back", len(frames))
	}
}

func TestEachDamagedByte(t *testing.T) {
	s := write(t, frameOf(1, 20), frameOf(2, 20), frameOf(3, 20))
	s.file = s.file[:s.ends[3]+50]
	path := filepath.Join(t.TempDir(), FileName)
	headBytes := len(encodeHead(nil, s.tag, frameOf(1, 20)))
	for _, c := range []struct {
		frame           int
		syncedSeq       uint64
		inHead, inValue string
	}{
		{1, 0, " of 3", "1!23 of 3"},
		{2, 0, "1 of 3", "12!3 of 3"},
		{3, 2, "12 of 2", "12 of 2"},
		{3, 3, "12 of 2", "123! of 3"},
	} {
		start := s.ends[c.frame-1]
		for at := start; at < s.ends[c.frame]; at++ {
			want := c.inValue
			switch inValues := at - start - headBytes; {
			case inValues < 0:
				want = c.inHead
			case inValues%24 < checksum.Bytes:
				want = "123 of 3" // the head has a copy of each checksum
			}
			s.file[at] ^= 0xff
			if got := s.outcome(t, path, c.syncedSeq); got != want {
				t.Fatalf("byte %d of frame %d, with %d synced: %q, want %q", at-start, c.frame, c.syncedSeq, got, want)
			}
			s.file[at] ^= 0xff
		}
	}
}

func TestTornFrameIsLeftOut(t *testing.T) {
	const sectorBytes = 512
	whole := write(t, frameOf(1, 700), frameOf(2, 2000))
	path := filepath.Join(t.TempDir(), FileName)
	first, last := whole.ends[1]/sectorBytes, whole.ends[2]/sectorBytes
	for missing := 1; missing < 1<<(last-first+1); missing++ {
		s := whole
		s.file = bytes.Clone(whole.file[:blockBytes])
		for sector := first; sector <= last; sector++ {
			if missing&(1<<(sector-first)) != 0 {
				clear(s.file[max(sector*sectorBytes, s.ends[1]) : (sector+1)*sectorBytes])
			}
		}
		if got := s.outcome(t, path, 1); got != "1 of 1" {
			t.Fatalf("without the sectors %b: %q", missing, got)
		}
	}
	for end := whole.ends[1]; end < whole.ends[2]; end += 13 {
		s := whole
		s.file = whole.file[:end]
		if got := s.outcome(t, path, 1); got != "1 of 1" {
			t.Fatalf("cut at %d: %q", end, got)
		}
	}
}

func TestFrameIsFoundBeyondLongDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	whole := write(t, frameOf(1, 0), frameOf(2, 0))
	for gap := windowBytes - tagBytes - 1; gap <= windowBytes; gap += 3 {
		s := whole
		s.file = append(make([]byte, gap), whole.file[whole.ends[1]:whole.ends[2]]...)
		if got := s.outcome(t, path, 0); got != " of 2" {
			t.Fatalf("after %d zeros: %q", gap, got)
		}
	}
}

func TestOtherBytesDoNotPassForFrames(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	other := write(t, frameOf(1, 20), frameOf(2, 20), frameOf(3, 20))
	holder := frameOf(2, 0)
	holder.Pairs[0] = pairOf("entry", other.file[:other.ends[3]])
	s := write(t, frameOf(1, 20), holder)
	s.file[s.ends[1]] ^= 0xff
	if got := s.outcome(t, path, 1); got != "1 of 1" {
		t.Errorf("with another journal inside a torn frame: %q", got)
	}

	s = write(t, frameOf(1, 20), frameOf(2, 20))
	copy(s.file[s.ends[2]-5:], s.file[s.ends[1]-5:s.ends[1]])
	if got := s.outcome(t, path, 1); got != "1 of 1" {
		t.Errorf("with an older value of the same key in the last frame: %q", got)
	}
}

// A write that bypasses the cache survives most simulated power cuts with no sync, so the fault harness cannot show this.
func TestAppendFailsUnlessItsSyncSucceeds(t *testing.T) {
	// It takes any write, and cannot be synced.
	file, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	require(t, err)
	w := Writer{file: file, tag: newTag()}
	defer w.Close()
	if err := w.Append(frameOf(1, 20)); err == nil || !strings.Contains(err.Error(), "sync") {
		t.Fatalf("Append = %v", err)
	}
}

func TestRefusedDirectWriteGoesThroughTheCache(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir)
	require(t, err)
	defer w.Close()
	// A disk refuses this as it would blocks that are too small for it.
	w.buf = make([]byte, 1, 1+bufferBytes)[1:]
	require(t, w.Append(frameOf(1, 20)))
	require(t, w.Append(frameOf(2, 5000)))
	t.Log("writes still bypass the cache:", w.direct)
	reach, err := Replay(filepath.Join(dir, FileName), w.Tag(), 0, func(Frame) error { return nil })
	if err != nil || reach.Seq != 2 {
		t.Fatalf("Replay = %+v, %v", reach, err)
	}
}
