package cluster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

func TestVersionRisesAndKeepsOlderNodesOut(t *testing.T) {
	c := startCluster(t, 3)
	n := c.nodes[0]
	// A new cluster has its version by the time that it is ready.
	c.must(n.RequireVersion(n.Metadata(), meta.NewestVersion, "a feature"))
	if err := n.RequireVersion(n.Metadata(), meta.NewestVersion+1, "a later feature"); !strings.Contains(fmt.Sprint(err), "nodes [1 2 3]") {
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

func TestNewerEntryStopsTheNodeWithAdvice(t *testing.T) {
	c := startCluster(t, 1)
	changeOp.dispatch(t.Context(), c.nodes[0].router, changeOp.newCall(meta.MetadataLog, changeRequest{[]byte(`{"unheard_of":{}}`)}))
	if err := c.awaitFailure(0); !errors.Is(err, problem.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
	c.stop(0)
	if _, err := Open(c.configs[0]); !errors.Is(err, problem.ErrNewerFormat) {
		t.Errorf("the next start gave %v", err)
	}
}
