package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// patience bounds every wait. It is long, since the machine may be loaded.
const patience = 90 * time.Second

// cluster is some brock processes on loopback.
type cluster struct{ nodes []*node }

type node struct {
	http, kafka, logPath string
	args                 []string
	process              *exec.Cmd
}

// setting returns a variable that the CI step sets.
func setting(t *testing.T, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set; run .ci/run 55-kafka-clients", name)
	}
	return value
}

var firstPort, portsTaken = 27_000 + rand.IntN(2000), atomic.Int32{}

// freeAddress is below the range from which the kernel picks ports, so that it stays free across a restart.
func freeAddress() string {
	for {
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", firstPort+int(portsTaken.Add(1))))
		if err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
}

func startCluster(t *testing.T, size int) *cluster {
	dir := t.TempDir()
	secret := filepath.Join(dir, "secret")
	check(t, os.WriteFile(secret, []byte("the-secret-of-a-test-cluster"), 0o600))
	var peers []string
	for range size {
		peers = append(peers, freeAddress())
	}
	c := new(cluster)
	for i, peer := range peers {
		n := &node{http: freeAddress(), kafka: freeAddress(), logPath: filepath.Join(dir, fmt.Sprint(i, ".log"))}
		n.args = []string{"serve", "--data-dir", filepath.Join(dir, fmt.Sprint(i)), "--listen", n.http, "--kafka-listen", n.kafka, "--log-level", "debug"}
		if size > 1 {
			n.args = append(n.args, "--peer-listen", peer, "--peers", strings.Join(peers, ","), "--cluster-secret-file", secret)
		}
		n.start(t)
		t.Cleanup(func() {
			n.kill()
			if t.Failed() {
				t.Logf("node %d:\n%s", i, n.complaints())
			}
		})
		c.nodes = append(c.nodes, n)
	}
	for _, n := range c.nodes {
		n.awaitReady(t)
	}
	return c
}

func (n *node) start(t *testing.T) {
	log, err := os.OpenFile(n.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(t, err)
	defer log.Close()
	n.process = exec.Command(setting(t, "BROCK_TEST_BINARY"), n.args...)
	n.process.Stderr = log
	check(t, n.process.Start())
}

func (n *node) kill() {
	_ = n.process.Process.Kill()
	_ = n.process.Wait()
}

// complaints returns the last lines of the log that may explain a failure.
func (n *node) complaints() string {
	log, _ := os.ReadFile(n.logPath)
	var lines []string
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "Kafka") || strings.Contains(line, "ERROR") || strings.Contains(line, "panic") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(len(lines)-20, 0):], "")
}

func (n *node) awaitReady(t *testing.T) {
	until(t, "the node is ready", func() error { return n.call("GET", "/readyz", "", "", nil) })
}

// call decodes a successful answer into answer, unless that is nil.
func (n *node) call(method, path, idempotencyKey, body string, answer any) error {
	request, err := http.NewRequest(method, "http://"+n.http+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	if idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", idempotencyKey)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= 300:
		return fmt.Errorf("%s %s: %d %s", method, path, response.StatusCode, text)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(text, answer)
}

// call goes to any node, which may be down.
func (c *cluster) call(method, path, body string, answer any) error {
	return c.nodes[rand.IntN(len(c.nodes))].call(method, path, "", body, answer)
}

// produce stores the numbers from first up to end over HTTP, exactly once, on three partitions.
func (c *cluster) produce(t *testing.T, topic string, first, end int) {
	var records []string
	for n := first; n < end; n++ {
		records = append(records, fmt.Sprintf(`{"partition":%d,"value":%d}`, n%3, n))
	}
	until(t, "the records are stored", func() error {
		n := c.nodes[rand.IntN(len(c.nodes))]
		return n.call("POST", "/v1/topics/"+topic+"/records", fmt.Sprint(first), `{"records":[`+strings.Join(records, ",")+"]}", nil)
	})
}

func (c *cluster) seeds() []string {
	var seeds []string
	for _, n := range c.nodes {
		seeds = append(seeds, n.kafka)
	}
	return seeds
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// until repeats try until it succeeds.
func until(t *testing.T, what string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s: %v", what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
