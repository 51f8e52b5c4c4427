package cluster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

func TestVersionRisesAndKeepsOlderNodesOut(t *testing.T) {
	c := startCluster(t, 3)
	n := c.nodes[0]
	c.eventually(func() error { return n.RequireVersion(n.Metadata(), NewestVersion, "a feature") })
	if err := n.RequireVersion(n.Metadata(), NewestVersion+1, "a later feature"); !strings.Contains(fmt.Sprint(err), "nodes [1 2 3]") {
		t.Errorf("a feature of a later version gave %v", err)
	}

	// This is all that the first release says of itself.
	var silent wire.Writer
	silent.String("")
	silent.Uint(0)
	silent.Uint(7)
	silent.String("")
	old, err := peer.Listen(peer.Config{Listen: "127.0.0.1:0", Secret: c.configs[0].Secret, Greeting: func() []byte { return silent.B }})
	c.must(err)
	defer old.Close()
	if _, err := old.Call(t.Context(), c.configs[0].PeerListen, peer.Request, kindHello, nil); !strings.Contains(fmt.Sprint(err), "reads only up to 1; upgrade it") {
		t.Errorf("a node of the first release got %v", err)
	}
}

func TestNewerMetadataIsNeverTakenForDamageOrDropped(t *testing.T) {
	for entry, newer := range map[string]bool{
		`{"base":1,"queue":{}}`:                       true,
		`{"base":1,"member":{"id":2,"zone":"north"}}`: true,
		`{"base":1,"raise_to":99}`:                    true,
		`{"base":`:                                    false,
		`{"topic":{"partitions":3}}`:                  false,
	} {
		bad, ok := (&metadataMachine{newMetadata(contents{})}).Apply(2, []byte(entry)).(Undecodable)
		if !ok || errors.Is(bad.Err, problem.ErrNewerFormat) != newer {
			t.Errorf("%s gave %v", entry, bad.Err)
		}
	}
	for _, snapshot := range []string{`{"queues":[]}`, `{"cluster_version":99}`} {
		if _, err := parseMetadata([]byte(snapshot)); !errors.Is(err, problem.ErrNewerFormat) {
			t.Errorf("%s gave %v", snapshot, err)
		}
	}
}

func TestNewerEntryStopsTheNodeWithAdvice(t *testing.T) {
	c := startCluster(t, 1)
	c.nodes[0].dispatch(t.Context(), taskPropose, &task{question: question{log: metadataLog, data: []byte(`{"queue":{}}`)}})
	if err := c.awaitFailure(0); !errors.Is(err, problem.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
	c.stop(0)
	if _, err := Open(c.configs[0]); !errors.Is(err, problem.ErrNewerFormat) {
		t.Errorf("the next start gave %v", err)
	}
}
