// Package brockproc builds the brock binary, and starts and stops server processes for the benchmark
// and the fault harness. It signals only processes that it started.
package brockproc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Build compiles cmd/brock of the repository at root into the file out.
func Build(ctx context.Context, root, out string, flags ...string) error {
	args := append(append([]string{"build", "-buildvcs=false", "-o", out}, flags...), "./cmd/brock")
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build brock: %w\n%s", err, output)
	}
	return nil
}

// FreeAddr returns a loopback address that was free a moment ago.
func FreeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Command prepares argv with env added, and without the caller's own BROCK_ variables, which could
// point it at a real server or directory. On Linux the process dies with its parent.
func Command(argv []string, env ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "BROCK_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, env...)
	cmd.SysProcAttr = dieWithParent()
	return cmd
}

// Process is one run of a program.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

// Start runs argv as Command prepares it, and appends its output to the file logPath.
func Start(logPath string, argv []string, env ...string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{cmd: Command(argv, env...), log: logPath, done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the exit, and returns nil if the status was zero.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal does nothing to a process that has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9, and waits for the exit.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Stop sends SIGTERM, and kills the process if it outlasts grace. A clean exit gives nil.
func (p *Process) Stop(grace time.Duration) error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
		return p.err
	case <-time.After(grace):
		p.Kill()
		return fmt.Errorf("still running %s after SIGTERM; see %s", grace, p.log)
	}
}

// WaitReady waits until url/readyz answers 200, the process exits, or ctx ends.
func (p *Process) WaitReady(ctx context.Context, url string) error {
	return p.WaitReadyTLS(ctx, url, nil)
}

// WaitReadyTLS is WaitReady for a server whose certificate config trusts.
func (p *Process) WaitReadyTLS(ctx context.Context, url string, config *tls.Config) error {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: config}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/readyz", nil)
	if err != nil {
		return err
	}
	for {
		response, err := client.Do(request)
		if err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
			err = errors.New(response.Status)
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s exited before it was ready (%s); see %s", url, p.cmd.ProcessState, p.log)
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w; see %s", url, err, p.log)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
