package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/server/api"
)

const (
	orders       = "/v1/topics/orders"
	orderRecords = orders + "/records"
)

func TestFirstMinute(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := launch(t, dir, "serve").serving()
	first, _, _ := strings.Cut(p.output(), "\n")
	wantTexts(t, first, "url="+p.url, `"curl `+p.url+`/v1/topics"`)
	p.answers(201, "PUT", orders, `{"partitions":6}`)
	p.answers(200, "POST", orderRecords, `{"key":"user-7","value":{"total":19.90}}`, "Content-Type", "application/x-www-form-urlencoded")
	wantTexts(t, p.answers(200, "GET", orderRecords, ""), `"key":"user-7","value":{"total":19.90}`)
	address := strings.TrimPrefix(p.url, "http://")
	wantTexts(t, launch(t, dir, "health", "--listen", address).succeeds(), "ready")
	wantTexts(t, launch(t, dir, "version").succeeds(), "brock ")

	launch(t, dir, "serve").refuses("brock-data", "another Brock is using it")
	launch(t, dir, "verify").refuses("brock-data", "another Brock is using it")
	launch(t, dir, "serve", "--listen", address, "--data-dir", "second").refuses(address, "already in use")
	if _, err := os.Stat(filepath.Join(dir, "second")); err == nil {
		t.Error("a start that failed left a data directory")
	}
	p.answers(200, "GET", orderRecords, "")
}

func TestUnusableDirectoryGetsOneLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	launch(t, dir, "serve", "--data-dir", "file/data").refuses("file/data", "not a directory")
	if os.Geteuid() != 0 { // Root may write anywhere.
		check(t, os.Mkdir(filepath.Join(dir, "read-only"), 0o500))
		launch(t, dir, "serve", "--data-dir", "read-only").refuses("read-only", "permission denied")
	}

	content, le := []byte(`{"format":1000}`), binary.LittleEndian
	sum, size := le.AppendUint32(nil, crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli))), le.AppendUint32(nil, uint32(len(content)))
	check(t, os.Mkdir(filepath.Join(dir, "newer"), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "newer", "catalogue"), slices.Concat(sum, size, content, content, size, sum), 0o600))
	launch(t, dir, "serve", "--data-dir", "newer").refuses("format version 1000", "run a newer Brock")
	launch(t, dir, "verify", "--data-dir", "newer", "--repair").refuses("format version 1000")
}

// load is producers that keep what was acknowledged to them.
type load struct {
	mu           sync.Mutex
	sent         int
	acknowledged map[api.RecordPlace]string
}

// until produces until count more records are acknowledged, calls stop, and waits for the producers to fail.
func (l *load) until(p *process, count int, stop func()) {
	p.t.Helper()
	goal := len(l.acknowledged) + count
	reached, ended := make(chan struct{}), make(chan struct{})
	var producers sync.WaitGroup
	for range 16 {
		producers.Go(func() {
			for {
				l.mu.Lock()
				l.sent++
				value := fmt.Sprintf(`"%d%s"`, l.sent, noise.Text(l.sent%8*1000))
				l.mu.Unlock()
				var result api.ProduceResult
				body, ok := strings.CutPrefix(p.try("POST", orderRecords, `{"value":`+value+`}`), "200 ")
				if !ok || json.Unmarshal([]byte(body), &result) != nil {
					return
				}
				l.mu.Lock()
				if _, taken := l.acknowledged[result.Records[0]]; taken {
					p.t.Errorf("%+v was acknowledged twice", result.Records[0])
				}
				if l.acknowledged[result.Records[0]] = value; len(l.acknowledged) == goal {
					close(reached)
				}
				l.mu.Unlock()
			}
		})
	}
	go func() { producers.Wait(); close(ended) }()
	select {
	case <-reached:
	case <-ended:
		p.t.Fatalf("the producers failed:\n%s", p.output())
	}
	stop()
	<-ended
}

// isIn fails the test unless offsets are dense and every acknowledged record is at its own.
func (l *load) isIn(p *process) {
	p.t.Helper()
	ends, found := map[int]int64{}, 0
	for query := ""; ; {
		var page api.TopicPage
		check(p.t, json.Unmarshal([]byte(p.answers(200, "GET", orderRecords+query, "")), &page))
		for _, r := range page.Records {
			want, acknowledged := l.acknowledged[api.RecordPlace{Partition: r.Partition, Offset: r.Offset}]
			if r.Offset != ends[r.Partition] || acknowledged && want != string(r.Value) {
				p.t.Fatalf("partition %d has %.10s at %d, want %.10s at %d", r.Partition, r.Value, r.Offset, want, ends[r.Partition])
			}
			if ends[r.Partition]++; acknowledged {
				found++
			}
		}
		if query = "?cursor=" + page.Cursor; page.CaughtUp {
			break
		}
	}
	if found != len(l.acknowledged) {
		p.t.Fatalf("found %d of %d acknowledged records", found, len(l.acknowledged))
	}
}

func TestKillLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	dir, l := t.TempDir(), load{acknowledged: map[api.RecordPlace]string{}}
	start := func() *process { return launch(t, dir, "serve", "--segment-bytes", "1MiB") }
	began := time.Now()
	p := start().serving()
	startTime := time.Since(began)
	p.answers(201, "PUT", orders, `{"partitions":3}`)
	const rounds = 4
	for round := range rounds {
		l.until(p, 400, p.kill)
		// The next kill comes at another point of start-up each round.
		p = start()
		time.Sleep(startTime * time.Duration(round+1) / rounds)
		p.kill()
		p = start().serving()
		l.isIn(p)
	}
	p.kill()
	launch(t, dir, "verify").succeeds()
}

func TestSIGTERMFinishesWritesAndEndsWaits(t *testing.T) {
	t.Parallel()
	dir, l := t.TempDir(), load{acknowledged: map[api.RecordPlace]string{}}
	p := launch(t, dir, "serve", "--max-waits", "2", "--client-timeout", "1h").serving()
	p.answers(201, "PUT", orders, "")
	p.answers(201, "PUT", "/v1/topics/quiet", "")
	stream, err := p.open("GET", "/v1/topics/quiet/records", "", "Accept", "text/event-stream")
	check(t, err)
	defer stream.Body.Close()
	stalled, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
	check(t, err)
	defer stalled.Close()
	fmt.Fprintf(stalled, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{", orderRecords)
	// Of two polls for the last wait, the one that is refused shows that the other is open.
	polls := make(chan string, 2)
	for range 2 {
		go func() { polls <- p.try("GET", "/v1/topics/quiet/records?wait=5m", "") }()
	}
	wantTexts(t, <-polls, "429 ")

	l.until(p, 100, func() { check(t, p.cmd.Process.Signal(syscall.SIGTERM)) })
	wantTexts(t, <-polls, `200 {"records":[],`)
	events, err := io.ReadAll(stream.Body)
	check(t, err)
	wantTexts(t, string(events), "event: problem", `"unavailable"`)
	if out := p.succeeds(); strings.Contains(out, "level=ERROR") {
		t.Errorf("a clean stop logged an error:\n%s", out)
	}

	p = launch(t, dir, "serve").serving()
	l.isIn(p)
	// Every write that was stored was also answered.
	wantTexts(t, p.answers(200, "GET", orders+"/partitions/0", ""), fmt.Sprintf(`"log_end_offset":%d,`, len(l.acknowledged)))
}
