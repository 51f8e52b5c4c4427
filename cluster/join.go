package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/roster"
)

// joinRequest asks for a place in the cluster, or for new replicas in a place that the node has.
type joinRequest struct {
	Node    meta.NodeID `json:"node"`
	Address string      `json:"address"`
	URL     string      `json:"url"`
	// Forgetful says that any of the node's replicas may have lost something, and not only that of the metadata.
	Forgetful bool `json:"forgetful"`
}

type joinAnswer struct {
	Node meta.NodeID `json:"node"`
	// Since is the version of the metadata that named the node's new replicas.
	Since    uint64          `json:"since"`
	Metadata json.RawMessage `json:"metadata"`
}

// join asks the member at an address to let this node in.
func (e *enrolment) join(via string) error {
	id := e.dir.Identity()
	request := joinRequest{Node: id.Node, Address: e.link.ownAddress(), URL: e.cfg.URL, Forgetful: id.Node == 0 || e.engine.Loss() != ""}
	answer, err := e.askToJoin(via, request)
	if err != nil {
		return fmt.Errorf("join through %s: %w", via, err)
	}
	m, err := meta.Parse(answer.Metadata)
	if err != nil {
		return err
	}
	id.Cluster = m.ClusterID
	id.Node = answer.Node
	if request.Forgetful {
		id.Since = answer.Since
	}
	// The identity keeps the old replicas' ids from being used again, so the note of the loss goes only after it.
	if err := e.dir.SetIdentity(id); err != nil {
		return err
	}
	if err := e.engine.SetLoss(""); err != nil {
		return err
	}
	e.greetAfresh()
	e.log.Info("joined the cluster", "cluster", id.Cluster, "node", id.Node)
	return e.host.AdoptMetadata(e.ctx, m)
}

func (e *enrolment) askToJoin(via string, request joinRequest) (answer joinAnswer, err error) {
	ctx, cancel := context.WithTimeout(e.ctx, 2*patience)
	defer cancel()
	payload, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	reply, err := e.link.callAddress(ctx, via, peer.Request, kindJoin, payload)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(reply, &answer)
	return answer, err
}

func (e *enrolment) serveJoin(ctx context.Context, from roster.Greeting, payload []byte) ([]byte, error) {
	var request joinRequest
	if err := json.Unmarshal(payload, &request); err != nil {
		return nil, err
	}
	var id meta.NodeID
	m, err := e.admin.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) {
		if err := m.CheckPeerVersion(from.Version); err != nil {
			return nil, err
		}
		change, err := m.PlanJoin(meta.Member{ID: request.Node, Address: request.Address, URL: request.URL}, request.Forgetful)
		if err == nil {
			id = change.Member.ID
		}
		return change, err
	})
	if err != nil {
		return nil, err
	}
	placement := m.Internal[0]
	place := placement.PlaceOf(id)
	if place < 0 {
		return nil, meta.ErrRemoved
	}
	return json.Marshal(joinAnswer{Node: id, Since: placement.Replicas[place].Version(), Metadata: m.Encode()})
}
