package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/noise"
)

func TestHangupsDoNotStopTheServer(t *testing.T) {
	t.Parallel()
	log, logWriter, err := os.Pipe()
	check(t, err)
	p := launchWith(t, t.TempDir(), func(cmd *exec.Cmd) { cmd.Stderr = logWriter }, "serve")
	check(t, logWriter.Close())
	lines := bufio.NewScanner(log)
	awaitLine := func(text string) string {
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return lines.Text()
			}
		}
		t.Fatalf("the log ended without %q", text)
		return ""
	}
	p.url = announced.FindString(awaitLine("listening"))

	check(t, p.cmd.Process.Signal(syscall.SIGHUP))
	awaitLine("SIGHUP ignored")
	check(t, log.Close())
	// This writes to the log before it answers.
	p.answers(201, "POST", "/v1/tokens", `{"name":"t","grants":[]}`)
	check(t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.succeeds()
}

func withFileLimit(limit int) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) {
		cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, limit)}, cmd.Args...)
		cmd.Path = "/bin/sh"
	}
}

func TestACrowdCannotUseUpTheFiles(t *testing.T) {
	t.Parallel()
	launchWith(t, t.TempDir(), withFileLimit(100), "serve").refuses("may open 100 files", "ulimit -n")

	const limit, crowd = 350, 400
	p := launchWith(t, t.TempDir(), withFileLimit(limit), "serve", "--segment-bytes", "1MiB").serving()
	p.answers(201, "PUT", orders, "")
	p.answers(201, "PUT", "/v1/topics/quiet", "")
	wantTexts(t, p.output(), "file_limit=350", "max_connections=")

	statuses := make(chan int, crowd)
	for range crowd {
		poll, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
		check(t, err)
		defer poll.Close()
		fmt.Fprint(poll, "GET /v1/topics/quiet/records?wait=5m HTTP/1.1\r\nHost: localhost\r\n\r\n")
		go func() {
			if answer, err := http.ReadResponse(bufio.NewReader(poll), nil); err == nil {
				statuses <- answer.StatusCode
			}
		}()
	}
	plan, err := fitFiles(limit, crowd, false)
	check(t, err)
	for range crowd - plan.connections/4*3 {
		select {
		case status := <-statuses:
			if status != http.StatusTooManyRequests {
				t.Fatalf("a surplus poll got %d", status)
			}
		case <-time.After(longEnough):
			t.Fatal("a surplus poll got no answer")
		}
	}
	p.answers(200, "GET", "/healthz", "")
	// Each of these needs new files.
	for range 6 {
		p.answers(200, "POST", orderRecords, `{"value":"`+noise.Text(900_000)+`"}`)
	}
	wantTexts(t, p.answers(200, "GET", orderRecords+"?max_bytes=33554432", ""), `"offset":5`)
}

func TestEveryFileLimitIsKeptOrRefused(t *testing.T) {
	for _, clustered := range []bool{false, true} {
		reserved := map[bool]int{false: ownFiles, true: ownFiles + peerFiles}[clustered]
		for limit := range 13_000 {
			plan, err := fitFiles(limit, 8192, clustered)
			if refused := limit < reserved+minClientFiles; refused != (err != nil) {
				t.Fatalf("a limit of %d: %v", limit, err)
			}
			if err != nil || !plan.tight() {
				continue
			}
			used := reserved + plan.connections + plan.spareConnections
			if used > limit || min(plan.connections/4, plan.spareConnections) < 1 {
				t.Fatalf("a limit of %d gives %+v", limit, plan)
			}
		}
	}
}

func TestMemoryFollowsTheContainer(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		container, buffer    int64
		given                bool
		wantBuffer, wantHeap int64
	}{
		{0, 128, false, 128, 368},
		{4096, 128, false, 128, 368},
		{512, 128, false, 128, 368},
		{256, 128, false, 64, 192},
		{16, 128, false, 8, 12},
		{1024, 1024, true, 1024, 768},
	} {
		plan := fitMemory(c.container*mib, c.buffer*mib, c.given)
		if plan.bufferBytes != c.wantBuffer*mib || plan.heapBytes != c.wantHeap*mib {
			t.Errorf("%+v: got %+v", c, plan)
		}
	}
}
