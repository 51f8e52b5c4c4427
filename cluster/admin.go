package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// Admin changes a cluster's topics, tokens and nodes. It is safe for concurrent use.
type Admin struct {
	*local
	router  *router
	barrier *barrier
	// updating admits one of this node's changes at a time, so that they do not conflict with each other.
	updating chan struct{}
	// erasures has a *waitingMarks as a key for each erasure that waits for its change.
	erasures sync.Map
}

func newAdmin(l *local, r *router, b *barrier) *Admin {
	return &Admin{local: l, router: r, barrier: b, updating: make(chan struct{}, 1)}
}

// Room says where this node would put new partitions.
func (a *Admin) Room() meta.Room {
	return meta.Room{Preferences: []func(meta.NodeID) bool{a.peers.Fit, a.peers.Up}, MaxPartitions: a.cfg.MaxPartitions}
}

// CreateTopic creates a topic, or returns the existing one if it has every setting given.
func (a *Admin) CreateTopic(ctx context.Context, name string, given meta.SettingsPatch) (t *meta.Topic, created bool, warnings []string, err error) {
	if err := meta.CheckName("topic", name); err != nil {
		return nil, false, nil, err
	}
	// The default number of copies depends on the nodes, so a cluster that is forming must wait.
	if _, err := a.barrier.formedMetadata(ctx); err != nil {
		return nil, false, nil, err
	}
	id := meta.TopicID(meta.NewULID(time.Now()))
	m, err := a.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) {
		return m.PlanCreateTopic(name, id, given, a.Room())
	})
	if err == nil {
		t, err = m.Topic(name)
	}
	if err != nil {
		return nil, false, nil, err
	}
	return t, t.ID == id, t.Warnings(), nil
}

// AlterTopic changes the settings given. Replicas follow a new replication factor in the background.
func (a *Admin) AlterTopic(ctx context.Context, name string, given meta.SettingsPatch) (*meta.Topic, []string, error) {
	m, warnings, err := a.alterTopic(ctx, name, func(*meta.Topic) (meta.SettingsPatch, error) { return given, nil })
	if err != nil {
		return nil, nil, err
	}
	t, err := m.Topic(name)
	return t, warnings, err
}

// ReviseTopic gives a topic the settings that revise works out from its current ones.
func (a *Admin) ReviseTopic(ctx context.Context, name string, revise func(*meta.Topic) (meta.SettingsPatch, error)) error {
	_, _, err := a.alterTopic(ctx, name, revise)
	return err
}

func (a *Admin) alterTopic(ctx context.Context, name string, revise func(*meta.Topic) (meta.SettingsPatch, error)) (*meta.Metadata, []string, error) {
	var warnings []string
	m, err := a.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) {
		t, err := m.Topic(name)
		if err != nil {
			return nil, err
		}
		given, err := revise(t)
		if err != nil {
			return nil, err
		}
		change, planned, err := m.PlanAlterTopic(name, given, a.Room(), time.Now())
		if change != nil { // with none, the warnings of an earlier try that took effect still hold
			warnings = planned
		}
		return change, err
	})
	return m, warnings, err
}

// DeleteTopic deletes a topic. Each node drops its replicas when it hears of that.
func (a *Admin) DeleteTopic(ctx context.Context, name string) error {
	var target meta.TopicID
	_, err := a.update(ctx, func(m *meta.Metadata, mayHaveApplied bool) (*meta.Change, error) {
		if _, exists := m.TopicByID(target); mayHaveApplied && !exists {
			return nil, nil // a topic of that name is a new one, and stays
		}
		t, err := m.Topic(name)
		if err != nil {
			return nil, err
		}
		target = t.ID
		return &meta.Change{DeleteTopic: target}, nil
	})
	return err
}

// CreateToken stores a token under a name that is free.
func (a *Admin) CreateToken(ctx context.Context, token meta.Token) error {
	_, err := a.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) {
		switch old := m.Token(token.Name); {
		case old == nil:
			return &meta.Change{Token: &token}, m.CheckRoomForToken(&token)
		case old.Hash == token.Hash:
			return nil, nil
		}
		return nil, problem.New(problem.TokenExists, "there is already a token named %s; revoke it first, or choose another name", token.Name)
	})
	return err
}

// DeleteToken revokes a token.
func (a *Admin) DeleteToken(ctx context.Context, name string) error {
	var hash string
	_, err := a.update(ctx, func(m *meta.Metadata, mayHaveApplied bool) (*meta.Change, error) {
		if _, exists := m.TokenByHash(hash); mayHaveApplied && !exists {
			return nil, nil
		}
		t := m.Token(name)
		if t == nil {
			return nil, problem.New(problem.NotFound, "there is no token named %s", name).WithHint(problem.HintListTokens, "")
		}
		hash = t.Hash
		return &meta.Change{DeleteToken: hash}, nil
	})
	return err
}

// RemoveNode starts to move a node's replicas away. It leaves the list of nodes once they are all gone.
func (a *Admin) RemoveNode(ctx context.Context, id meta.NodeID) error {
	_, err := a.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) { return m.PlanLeave(id) })
	return err
}

// FoundService makes the logs of a service, unless they exist. feature names it in a refusal.
func (a *Admin) FoundService(ctx context.Context, s meta.Service, feature string) error {
	m, err := a.barrier.formedMetadata(ctx)
	for err == nil && !m.HasService(s) {
		m, err = a.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) {
			return m.FoundServiceOf(s.FirstLog), a.RequireVersion(m, s.Since, feature)
		})
	}
	return err
}

// RequireVersion refuses a feature until the cluster has the version that brought it.
func (a *Admin) RequireVersion(m *meta.Metadata, needed meta.ClusterVersion, feature string) error {
	if m.ClusterVersion() >= needed {
		return nil
	}
	var behind []meta.NodeID
	for _, x := range m.Members {
		if a.peers.Version(x.ID) < needed || !a.peers.Up(x.ID) {
			behind = append(behind, x.ID)
		}
	}
	if len(behind) == 0 {
		return problem.New(problem.Unavailable, "%s needs cluster version %d, which is being switched on; try again", feature, needed)
	}
	return problem.New(problem.Unavailable, "%s needs cluster version %d; upgrade and start the nodes %v", feature, needed, behind)
}
