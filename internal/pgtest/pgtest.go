// Package pgtest runs a real PostgreSQL on loopback, for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Server is a PostgreSQL server with a temporary directory of its own. Its superuser is postgres, with no password.
type Server struct {
	bin, dir string
	port     int
	settings []string
	// owner is nil unless this process is root, as which PostgreSQL refuses to run.
	owner   *syscall.Credential
	process *exec.Cmd
	exited  chan struct{}
}

// FindPrograms returns the directory of PostgreSQL's programs: that of the initdb on the PATH, or else Debian's.
func FindPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(debian) == 0 {
		return "", errors.New("install PostgreSQL, or put its initdb on the PATH")
	}
	return filepath.Dir(debian[len(debian)-1]), nil
}

// New creates a database cluster with the programs in bin, and starts it. Each setting is name=value.
func New(ctx context.Context, bin string, settings ...string) (s *Server, err error) {
	s = &Server{bin: bin, settings: settings}
	if s.dir, err = os.MkdirTemp("", "brock-postgres"); err != nil {
		return nil, err
	}
	if err := s.initialize(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) initialize(ctx context.Context) (err error) {
	if s.port, err = FreePort(); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(s.dir, uid, gid); err != nil {
			return err
		}
	}
	initdb := s.command("initdb", "-D", "data", "-U", "postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return s.Start(ctx)
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

// URL returns the superuser's URL for a database.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

// Start starts a server that is not running, and waits until it takes queries.
func (s *Server) Start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		// After a Kill, a start fails for as long as an old process still holds the shared memory.
		if !s.running() {
			if err := s.launch(); err != nil {
				return err
			}
		}
		if conn, err := pgconn.Connect(ctx, s.URL("postgres")); err == nil {
			return conn.Close(ctx)
		}
		time.Sleep(50 * time.Millisecond)
	}
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return fmt.Errorf("PostgreSQL did not start:\n%s", log)
}

func (s *Server) launch() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	// Its shared memory is in files of its own directory, which a kill cannot leave behind.
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-c", "dynamic_shared_memory_type=mmap"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd := s.command("postgres", args...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return nil
}

func (s *Server) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

// Kill is kill -9 of every process of the server.
func (s *Server) Kill(ctx context.Context) error {
	defer s.signal(syscall.SIGKILL)
	conn, err := pgconn.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// While the server is stopped it collects no process that has ended, so none of these ids can pass to another program.
	if err := s.process.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	result := conn.ExecParams(ctx, "SELECT pid FROM pg_stat_activity", nil, nil, nil, nil).Read()
	for _, row := range result.Rows {
		if pid, err := strconv.Atoi(string(row[0])); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return result.Err
}

// Stop is a fast shutdown, which waits for replication to be confirmed.
func (s *Server) Stop() { s.signal(syscall.SIGINT) }

func (s *Server) signal(signal syscall.Signal) {
	_ = s.process.Process.Signal(signal) // It fails only if the process has ended.
	<-s.exited
}

// Close ends the server, and removes its files.
func (s *Server) Close() {
	if s.running() {
		s.signal(syscall.SIGQUIT)
	}
	os.RemoveAll(s.dir)
}
