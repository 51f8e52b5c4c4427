package broker

import (
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// This file is for protocols whose clients go to each partition's leader themselves.

// leaderBytes is about the memory that it takes to tell a client where one partition is.
const leaderBytes = 256

// CheckToken refuses a principal that has no token, or one that has been revoked.
func (c *Call) CheckToken() error { return c.requireToken() }

// Layout is the nodes to which clients can be sent.
type Layout struct {
	ClusterID string
	Self      meta.NodeID
	// Up is sorted by id. Members counts the others too.
	Up               []meta.Member
	Members          int
	AutoCreateTopics bool
}

// Layout needs any token, and a majority.
func (c *Call) Layout() (Layout, error) {
	if err := c.requireToken(); err != nil {
		return Layout{}, err
	}
	current, err := c.metadata()
	if err != nil {
		return Layout{}, err
	}
	self, up := c.broker.node.MembersUp()
	return Layout{ClusterID: current.ClusterID, Self: self, Up: up, Members: len(current.Staying()), AutoCreateTopics: c.broker.autoCreateTopics}, nil
}

// Visible returns the topics that the principal may see, by name.
func (ts Topics) Visible() ([]*meta.Topic, error) {
	c := ts.call
	if err := c.requireToken(); err != nil {
		return nil, err
	}
	current, err := c.metadata()
	if err != nil {
		return nil, err
	}
	var visible []*meta.Topic
	for _, t := range current.Topics() {
		if c.may(t.Name, TopicActions...) {
			visible = append(visible, t)
		}
	}
	return visible, nil
}

// Find returns a topic's settings, and asks no leader.
func (ts Topics) Find(name string) (*meta.Topic, error) {
	return ts.call.allowedTopic(name, TopicActions...)
}

// FindByID is Find. A topic that the principal may not see is not found, so that its name stays hidden.
func (ts Topics) FindByID(id meta.TopicID) (*meta.Topic, error) {
	c := ts.call
	if err := c.requireToken(); err != nil {
		return nil, err
	}
	current, err := c.metadata()
	if err != nil {
		return nil, err
	}
	t, exists := current.TopicByID(id)
	if !exists || !c.may(t.Name, TopicActions...) {
		return nil, problem.New(problem.TopicNotFound, "there is no topic with the id %s", id)
	}
	return t, nil
}

// Leaders returns, for each topic, the node that seems to lead each partition, or 0. It waits for no election.
func (ts Topics) Leaders(topics []*meta.Topic) ([][]meta.NodeID, error) {
	c := ts.call
	var partitions []meta.Partition
	for _, t := range topics {
		if err := c.Require(t.Name, TopicActions...); err != nil {
			return nil, err
		}
		partitions = append(partitions, t.All()...)
	}
	if err := c.AnswerMemory.Grow(int64(len(partitions)) * leaderBytes); err != nil {
		return nil, err
	}
	rest := c.broker.node.Leaders(c.ctx(), partitions)
	leaders := make([][]meta.NodeID, len(topics))
	for i, t := range topics {
		leaders[i] = rest[:t.Partitions]
		rest = rest[t.Partitions:]
	}
	return leaders, nil
}
