package meta

import (
	"crypto/rand"
	"slices"
	"time"
)

// FirstNode is the id of the node that founds a cluster, or that a restore or a recovery leaves.
const FirstNode NodeID = 1

// Found returns the first metadata of a cluster that is to have that many nodes.
func Found(clusterID string, founder Member, nodes int) *Metadata {
	const version = 1
	founder.ID = FirstNode
	c := Contents{ClusterID: clusterID, Version: version, NextNode: FirstNode + 1, Members: []Member{founder}}
	c.Internal = []Placement{foundedOn(MetadataLog, FirstNode).stamped(version).Settled()}
	for slot := range GroupLogs {
		p := Placement{Log: Groups.Log(slot)} // the balancer places it once all the nodes have joined
		if nodes <= 1 {
			p = foundedOn(p.Log, FirstNode).stamped(version)
		}
		c.Internal = append(c.Internal, p)
	}
	if nodes > 1 {
		c.Forming = nodes
	} else {
		c.RaisedTo = NewestVersion
	}
	return newMetadata(c)
}

// Alone returns the metadata of a new cluster of one node that holds every log.
// Its new id voids old cursors, and keeps the old nodes out.
func (m *Metadata) Alone(clusterID string) *Metadata {
	c := m.Contents
	c.ClusterID = clusterID
	c.Version++
	c.Forming = 0
	c.Members = []Member{{ID: FirstNode}}
	c.NextNode = FirstNode + 1
	placeHere := func(log LogName) Placement { return foundedOn(log, FirstNode).stamped(c.Version) }

	c.Internal = make([]Placement, len(m.Internal))
	for i := range c.Internal {
		c.Internal[i] = placeHere(MetadataLog + LogName(i))
	}
	c.TopicList = slices.Clone(c.TopicList)
	for i, old := range c.TopicList {
		t := old.clone()
		t.ReplicationFactor = 1
		for j, p := range t.Placements {
			t.Placements[j] = placeHere(p.Log)
		}
		c.TopicList[i] = t
	}
	return newMetadata(c)
}

// NewULID returns an id for a cluster or a topic: 48 bits of time and 80 of chance, in Crockford's base 32.
func NewULID(now time.Time) string {
	const timeDigits = 10
	var id [26]byte
	_, _ = rand.Read(id[timeDigits:]) // it never fails
	ms := now.UnixMilli()
	for i := timeDigits - 1; i >= 0; i-- {
		id[i] = byte(ms)
		ms >>= 5
	}
	for i, b := range id {
		id[i] = ulidDigits[b&31]
	}
	return string(id[:])
}
