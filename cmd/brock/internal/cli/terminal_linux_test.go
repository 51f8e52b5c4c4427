package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// onTerminal runs a command on a pseudo-terminal at which keys are typed, and returns what it drew.
func (s shell) onTerminal(line, keys string, status int) string {
	s.t.Helper()
	must := func(err error) {
		if err != nil {
			s.t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	defer screen.Close()
	must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)

	p := s.command(line)
	p.Stdin, p.Stdout, p.Stderr = terminal, terminal, terminal
	p.start()
	terminal.Close()
	_, err = screen.WriteString(keys)
	must(err)
	drawn, _ := io.ReadAll(screen) // It ends with EIO when the process does.
	p.ends(status)
	return strings.ReplaceAll(string(drawn), "\r\n", "\n")
}

func TestControlCharactersNeverReachATerminal(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	const text = `\u001b[2J\r` + "\u009b\u202e\x7f"
	s.pipe(fmt.Sprintf(`{"key":"%s","value":{"%[1]s":"%[1]s"},"headers":{"%[1]s":"%[1]s"}} {"value":"%[1]s"} {"value_base64":"G5s="}`, text),
		"produce t --records").ends(0)
	for _, flags := range []string{"", "--values", "--format lines", "--format raw", "--format csv", "--format csv --values"} {
		drawn := s.onTerminal("consume t "+flags, "", 0)
		if strings.ContainsAny(drawn, "\x1b\r\u009b\u202e\x7f") || !utf8.ValidString(drawn) || !strings.Contains(drawn, `\u009b\u202e\u007f`) {
			t.Errorf("%s drew %q", flags, drawn)
		}
	}
	s.ok("consume t --values", `"`+text+`"`) // A pipe gets the value as it is stored.
	if drawn := s.onTerminal("produce t no\x1b[2Jfile", "", exitUsage); !strings.Contains(drawn, `no\u001b[2Jfile`) {
		t.Errorf("the error drew %q", drawn)
	}
}

func TestTerminalsGetQuestionsAndBars(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.file("n.log", counting(0, 1000))
	for _, c := range []struct {
		line, keys string
		status     int
		want       string
	}{
		{"produce t n.log", "", 0, "% |"},
		{"produce t", "typed\n\x04", 0, "Stored 1 record "},
		{"produce t --allow-empty", "\x04", 0, "Stored 0 records"},
		{"backup b", "", 0, " saved "},
		{"backup -", "", exitUsage, "not text"},
		{"bench --duration 100ms", "", 0, "latency: "},
		{"topic delete t", "\n", exitFailed, "nothing was changed"},
		{"topic delete t", "y\n", 0, "Deleted topic t"},
	} {
		if drawn := s.onTerminal(c.line, c.keys, c.status); !strings.Contains(drawn, c.want) {
			t.Errorf("%s: no %q in %q", c.line, c.want, drawn)
		}
	}
}
