package classic

import (
	"bytes"
	"slices"
	"time"
)

// Generation is the result of a finished round, and the part of a group that is stored.
// Nobody changes one, or what it points to, once it has been given out.
type Generation struct {
	Number                 int32
	ProtocolType, Protocol string
	// Leader is the id of the member that assigns.
	Leader  string
	Members []Member
}

// Member is one client of a group.
type Member struct {
	ID string
	// InstanceID is "" unless the member is static: a restarted process that gives it takes the member's place.
	InstanceID                       string
	ClientID, ClientHost             string
	SessionTimeout, RebalanceTimeout time.Duration
	// Protocols is in the member's order of preference.
	Protocols  []Protocol
	Assignment []byte
}

// Protocol is one way to share the work out, and what the member tells the leader for it.
type Protocol struct {
	Name     string
	Metadata []byte
}

// memberOverheadBytes is about what a member takes beside its text and bytes.
const memberOverheadBytes = 128

// SizeBytes is about how much memory the generation takes.
func (g *Generation) SizeBytes() int {
	size := len(g.ProtocolType) + len(g.Protocol)
	for i := range g.Members {
		size += g.Members[i].SizeBytes()
	}
	return size
}

// SizeBytes is about how much memory the member takes.
func (m *Member) SizeBytes() int { return m.joinBytes() + len(m.Assignment) }

// joinBytes counts what the member brought when it joined.
func (m *Member) joinBytes() int {
	size := memberOverheadBytes + len(m.ID) + len(m.InstanceID) + len(m.ClientID) + len(m.ClientHost)
	for _, p := range m.Protocols {
		size += len(p.Name) + len(p.Metadata)
	}
	return size
}

// Metadata returns what the member gave for a protocol, or nil.
func (m *Member) Metadata(protocol string) []byte {
	for _, p := range m.Protocols {
		if p.Name == protocol {
			return p.Metadata
		}
	}
	return nil
}

func (m *Member) supports(protocol string) bool {
	return slices.ContainsFunc(m.Protocols, func(p Protocol) bool { return p.Name == protocol })
}

func sameProtocols(a, b []Protocol) bool {
	return slices.EqualFunc(a, b, func(a, b Protocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
}

// cloneProtocols lets the group keep what may be part of a request's buffer.
func cloneProtocols(protocols []Protocol) []Protocol {
	clones := make([]Protocol, len(protocols))
	for i, p := range protocols {
		clones[i] = Protocol{p.Name, bytes.Clone(p.Metadata)}
	}
	return clones
}
