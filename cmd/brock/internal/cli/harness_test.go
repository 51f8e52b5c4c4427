package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/brocktest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

const patience = time.Minute

// shell runs the real binary against a real server.
type shell struct {
	t      *testing.T
	server *brocktest.Server
	dir    string
	env    []string
}

func newShell(t *testing.T, serverEnv ...string) shell {
	t.Parallel()
	server := brocktest.Start(t, serverEnv...)
	return shell{t, server, t.TempDir(), []string{"BROCK_URL=" + server.URL()}}
}

// with sets variables. The last of a name wins.
func (s shell) with(env ...string) shell {
	s.env = append(s.env[:len(s.env):len(s.env)], env...)
	return s
}

func (s shell) file(name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// syncBuffer can be read while a process writes it.
type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type process struct {
	*exec.Cmd
	t        *testing.T
	out, err syncBuffer
}

// command prepares brock with the words of line as its arguments.
func (s shell) command(line string) *process {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, brocktest.Binary(s.t), strings.Fields(line)...), t: s.t}
	p.Dir, p.Env, p.Stdout, p.Stderr = s.dir, s.env, &p.out, &p.err
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// typing starts the process with a standard input that stays open.
func (p *process) typing() (*process, io.WriteCloser) {
	in, err := p.StdinPipe()
	if err != nil {
		p.t.Fatal(err)
	}
	return p.start(), in
}

// ends waits for the exit status, and for each part to be in the output or the errors. It returns the output.
func (p *process) ends(status int, parts ...string) string {
	p.t.Helper()
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatal(err)
	}
	all := p.out.String() + p.err.String()
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v: exit status %d, want %d\n%.2000s\n%s", p.Args[1:], got, status, &p.out, &p.err)
	}
	for _, part := range parts {
		if !strings.Contains(all, part) {
			p.t.Errorf("%v: no %q in\n%.3000s", p.Args[1:], part, all)
		}
	}
	return p.out.String()
}

func (s shell) run(line string) *process { return s.command(line).start() }

func (s shell) pipe(input, line string) *process {
	p := s.command(line)
	p.Stdin = strings.NewReader(input)
	return p.start()
}

func (s shell) ok(line string, parts ...string) string {
	s.t.Helper()
	return s.run(line).ends(0, parts...)
}

// prints checks a command's whole output.
func (s shell) prints(line, want string) {
	s.t.Helper()
	if got := s.ok(line); got != want {
		s.t.Errorf("%s: got %d bytes\n%.500q, want %d\n%.500q", line, len(got), got, len(want), want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return value
}

// counting returns the lines from to to-1.
func counting(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func keepAnswer(*http.Response) bool { return false }
