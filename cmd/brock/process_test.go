package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// longEnough is how long a test waits for what must happen, on however loaded a machine.
const longEnough = 60 * time.Second

// asBrock makes the test binary run main, so that the tests need no second build.
const asBrock = "RUN_AS_BROCK=1"

func TestMain(m *testing.M) {
	if name, value, _ := strings.Cut(asBrock, "="); os.Getenv(name) == value {
		main()
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantTexts(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Fatalf("got %q, want it to hold %q", got, text)
		}
	}
}

// process is brock, running in a directory. Its data is in ./brock-data unless a test says otherwise.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	url     string
}

// launch takes variables, as NAME=value, and then arguments, as a shell does.
func launch(t *testing.T, dir string, words ...string) *process {
	t.Helper()
	return launchWith(t, dir, func(*exec.Cmd) {}, words...)
}

// launchWith lets a test change the command before it starts.
func launchWith(t *testing.T, dir string, change func(*exec.Cmd), words ...string) *process {
	t.Helper()
	env := []string{asBrock, "BROCK_LISTEN=127.0.0.1:0", "GORACE=atexit_sleep_ms=0"}
	for strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	self, err := os.Executable()
	check(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*longEnough)
	p := &process{t: t, cmd: exec.CommandContext(ctx, self, words...), logPath: log.Name(), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, env, log, log
	change(p.cmd)
	t.Cleanup(cancel)
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // The exit status is in ProcessState.
		close(p.exited)
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.exited
}

// succeeds waits for the exit status 0, and returns the output.
func (p *process) succeeds() string {
	p.t.Helper()
	if <-p.exited; !p.cmd.ProcessState.Success() {
		p.t.Fatalf("%v: %v\n%s", p.cmd.Args[1:], p.cmd.ProcessState, p.output())
	}
	return p.output()
}

// fails waits for a failure that is not a crash, and returns the output.
func (p *process) fails() string {
	p.t.Helper()
	if <-p.exited; p.cmd.ProcessState.ExitCode() < 1 || strings.Contains(p.output(), "goroutine ") {
		p.t.Fatalf("%v: %v\n%s", p.cmd.Args[1:], p.cmd.ProcessState, p.output())
	}
	return p.output()
}

// refuses waits for a failure whose whole output is one line with each of the texts.
func (p *process) refuses(texts ...string) {
	p.t.Helper()
	if out := p.fails(); strings.Count(out, "\n") != 1 {
		p.t.Fatalf("%v: got %q, want one line", p.cmd.Args[1:], out)
	}
	wantTexts(p.t, p.output(), append(texts, "brock: ")...)
}

var announced = regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*`)

// serving waits for the URL in the log, and for nothing else: a request sent from then on must work.
func (p *process) serving() *process {
	p.t.Helper()
	for p.url = announced.FindString(p.output()); p.url == ""; p.url = announced.FindString(p.output()) {
		select {
		case <-p.exited:
			p.t.Fatalf("brock exited:\n%s", p.output())
		case <-time.After(5 * time.Millisecond):
		}
	}
	return p
}

var client = &http.Client{Timeout: longEnough, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func (p *process) open(method, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequest(method, p.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return client.Do(request)
}

// try returns the status and the body, or the error, as text.
func (p *process) try(method, path, body string, headers ...string) string {
	response, err := p.open(method, path, body, headers...)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", response.StatusCode, data)
}

// answers fails the test unless the request gets the status, and returns the body.
func (p *process) answers(status int, method, path, body string, headers ...string) string {
	p.t.Helper()
	got := p.try(method, path, body, headers...)
	rest, ok := strings.CutPrefix(got, fmt.Sprint(status, " "))
	if !ok {
		p.t.Fatalf("%s %s: got %.1000s, want %d\n%s", method, path, got, status, p.output())
	}
	return rest
}
