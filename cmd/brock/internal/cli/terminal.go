package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const byteOrderMark = "\ufeff"

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// steersTerminal reports whether a terminal may act on r, or reorder the text around it.
func steersTerminal(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// appendPrintable appends text with each control character as \uXXXX, which leaves
// compact JSON meaning the same, and each byte that is not UTF-8 as \xXX.
func appendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\x%02x`, text[0])
		case steersTerminal(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

func printable(text string) string { return string(appendPrintable(nil, []byte(text))) }

// status writes to standard error: notes, and on a terminal a progress bar below them.
// It is safe for concurrent use. A bar that cannot be drawn fails nothing.
type status struct {
	out io.Writer

	mu    sync.Mutex
	bar   *progressbar.ProgressBar
	drawn time.Time
}

const redrawInterval = 100 * time.Millisecond

func (s *status) say(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eraseLine()
	fmt.Fprintln(s.out, "brock:", printable(fmt.Sprintf(format, args...)))
}

func (s *status) warn(warnings []string) {
	for _, warning := range warnings {
		s.say("warning: %s", warning)
	}
}

// showBar starts a bar that ends at total. A total of -1 is not known.
func (s *status) showBar(total int64, inBytes bool) {
	s.hideBar()
	if !isTerminal(s.out) {
		return
	}
	options := []progressbar.Option{
		progressbar.OptionSetWriter(s.out), progressbar.OptionSetWidth(20), progressbar.OptionShowBytes(inBytes),
		progressbar.OptionSetPredictTime(inBytes), progressbar.OptionSetElapsedTime(inBytes),
		progressbar.OptionSetSpinnerChangeInterval(0),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bar, s.drawn = progressbar.NewOptions64(total, options...), time.Time{}
}

func (s *status) progress(done int64, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar == nil || time.Since(s.drawn) < redrawInterval {
		return
	}
	if total := s.bar.GetMax64(); total > 0 {
		done = min(done, total-1) // A bar that has reached its end is never drawn again.
	}
	s.drawn = time.Now()
	s.bar.Describe(fmt.Sprintf(format, args...))
	_ = s.bar.Set64(done)
}

func (s *status) hideBar() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eraseLine()
	s.bar = nil
}

func (s *status) eraseLine() {
	if s.bar != nil {
		_ = s.bar.Clear()
	}
}
