// Package brocktest runs the real brock binary for the clients' tests, behind a proxy that can lose answers.
package brocktest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"
)

var (
	buildDir string
	binary   = sync.OnceValues(func() (string, error) {
		if path := os.Getenv("BROCK_TEST_BINARY"); path != "" {
			return path, nil
		}
		path := filepath.Join(buildDir, "brock")
		if out, err := exec.Command("go", "build", "-o", path, "github.com/brocklog/brock/cmd/brock").CombinedOutput(); err != nil {
			return "", fmt.Errorf("build brock: %w\n%s", err, out)
		}
		return path, nil
	})
)

// Main is the TestMain of a package that calls Start.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "brocktest"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// Binary returns the path of the brock program, which is built once unless BROCK_TEST_BINARY has its absolute path.
func Binary(t *testing.T) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Server is a brock process with a data directory of its own.
type Server struct {
	t            *testing.T
	dir, dataDir string
	env          []string

	mu      sync.Mutex
	url     string
	process *exec.Cmd
	exited  chan struct{}
}

// Start runs a server, with env added to its environment, until the test ends.
func Start(t *testing.T, env ...string) *Server {
	t.Helper()
	return StartOn(t, filepath.Join(t.TempDir(), "data"), env...)
}

// StartOn is Start on a given data directory.
func StartOn(t *testing.T, dataDir string, env ...string) *Server {
	t.Helper()
	s := &Server{t: t, dir: t.TempDir(), dataDir: dataDir, env: env}
	if err := s.start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.kill()
	})
	return s
}

// URL changes with each Restart. A Proxy has one that does not.
func (s *Server) URL() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.url
}

// Restart kills the server as kill -9 does, and starts it again on the same data.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill()
	if err := s.start(); err != nil {
		s.t.Error(err)
	}
}

func (s *Server) kill() {
	_ = s.process.Process.Kill() // It fails only if the process has ended.
	<-s.exited
}

var listening = regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*`)

func (s *Server) start() error {
	path, err := binary()
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(path, "serve", "--listen", "127.0.0.1:0", "--data-dir", s.dataDir)
	cmd.Env, cmd.Stdout, cmd.Stderr = s.env, log, log
	cmd.Env = append(cmd.Env, "HOME="+s.dir) // Never nil, which would inherit the developer's BROCK_* variables.
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	timeout := time.After(time.Minute)
	for {
		text, _ := os.ReadFile(log.Name())
		if s.url = string(listening.Find(text)); s.url != "" && ready(s.url) {
			return nil
		}
		select {
		case <-exited:
			text, _ = os.ReadFile(log.Name())
			return fmt.Errorf("brock exited:\n%s", text)
		case <-timeout:
			s.kill()
			return fmt.Errorf("brock did not get ready:\n%s", text)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func ready(url string) bool {
	resp, err := http.Get(url + "/readyz")
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// Log returns what the server has logged since it last started.
func (s *Server) Log() string {
	text, err := os.ReadFile(filepath.Join(s.dir, "log"))
	if err != nil {
		s.t.Error(err)
	}
	return string(text)
}
