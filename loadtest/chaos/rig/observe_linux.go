package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"time"
)

var probes = http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func (n *Node) get(ctx context.Context, path string) (http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL()+path, nil)
	if err != nil {
		return nil, nil, err
	}
	response, err := probes.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.Header, body, err
}

// SetClock moves a running node's wall clock away from the true time, and returns once its answers are
// dated so. It needs a build with MovableClock.
func (n *Node) SetClock(ctx context.Context, offset time.Duration) error {
	if err := os.WriteFile(n.clockPath(), fmt.Appendf(nil, "%d\n", int64(offset.Seconds())), 0o644); err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		header, _, err := n.get(ctx, "/healthz")
		if err != nil {
			return err
		}
		if date, err := http.ParseTime(header.Get("Date")); err == nil && (time.Until(date)-offset).Abs() < 3*time.Second {
			return nil
		}
	}
	return fmt.Errorf("the clock of %s did not move", n)
}

// Healthy returns an error unless the node answers a health check, on a new connection.
func (n *Node) Healthy(ctx context.Context) error {
	_, body, err := n.get(ctx, "/healthz")
	if err == nil && !bytes.Contains(body, []byte(`"ok"`)) {
		return fmt.Errorf("%s answered a health check with %.200q", n, body)
	}
	return err
}

// Sound returns an error unless the node's metrics show no replica that is damaged or short of copies.
func (n *Node) Sound(ctx context.Context) error {
	_, metrics, err := n.get(ctx, "/metrics")
	if err != nil {
		return err
	}
	for _, gauge := range []string{"brock_replicas_damaged", "brock_partitions_under_replicated"} {
		if !regexp.MustCompile(`(?m)^` + gauge + `(\{.*\})? 0$`).Match(metrics) {
			return fmt.Errorf("%s is not 0 on %s", gauge, n)
		}
	}
	return nil
}
