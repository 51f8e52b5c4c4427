package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/brocklog/brock/internal/problem"
)

// ClusterVersion says which kinds of entry and message a cluster's nodes may write and send.
// It only rises, and only once every member has announced that it reads the new one.
type ClusterVersion uint32

const (
	// VersionSilent is that of nodes that announce none.
	VersionSilent ClusterVersion = 1
	// VersionStrict nodes announce their version, refuse older nodes, and never drop a field that they do not know.
	VersionStrict ClusterVersion = 2

	// NewestVersion is the highest that this release reads.
	NewestVersion = VersionStrict
)

// ClusterVersion returns the version that every member reads.
func (m *Metadata) ClusterVersion() ClusterVersion { return max(m.RaisedTo, VersionSilent) }

// RequireVersion refuses a feature until the cluster has the version that brought it.
func (n *Node) RequireVersion(m *Metadata, needed ClusterVersion, feature string) error {
	if m.ClusterVersion() >= needed {
		return nil
	}
	var behind []NodeID
	for _, x := range m.Members {
		if n.peers.versionOf(x.ID) < needed {
			behind = append(behind, x.ID)
		}
	}
	if len(behind) == 0 {
		return problem.New(problem.Unavailable, "%s needs cluster version %d, which is being switched on; try again", feature, needed)
	}
	return problem.New(problem.Unavailable, "%s needs cluster version %d; upgrade and start the nodes %v", feature, needed, behind)
}

// raiseVersion is the chore that ends a rolling upgrade.
func (n *Node) raiseVersion(m *Metadata) *change {
	if !n.leadsMetadata() || len(m.Members) < m.Forming {
		return nil
	}
	common := NewestVersion
	for _, x := range m.Members {
		// A node that is down may come back as an older release than it was.
		if !n.peers.up(x.ID) {
			return nil
		}
		common = min(common, n.peers.versionOf(x.ID))
	}
	if common <= m.ClusterVersion() {
		return nil
	}
	return &change{RaiseTo: common}
}

// checkVersion refuses a node that could not read what the cluster writes.
func (m *Metadata) checkVersion(reads ClusterVersion) error {
	if reads >= m.ClusterVersion() {
		return nil
	}
	return problem.Invalid("the cluster runs at version %d, and this node's release reads only up to %d; upgrade it", m.ClusterVersion(), reads)
}

// decodeStrictly never drops a field, since the next checkpoint would then lose it for good.
func decodeStrictly(b []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(b))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	// encoding/json has no type for this error.
	if err != nil && strings.HasPrefix(err.Error(), "json: unknown field") {
		return fmt.Errorf("%w (%w)", problem.ErrNewerFormat, err)
	}
	return err
}

func checkReadable(v ClusterVersion) error {
	if v > NewestVersion {
		return fmt.Errorf("it has cluster version %d, and this Brock reads up to %d: %w", v, NewestVersion, problem.ErrNewerFormat)
	}
	return nil
}

// Undecodable is what a state machine's Apply returns for an entry that it cannot read. If Err
// wraps problem.ErrNewerFormat the node stops. Otherwise only that replica goes out of service.
type Undecodable struct{ Err error }

// rejectEntry ends a replica that has met an entry that it cannot apply.
func (l *loop) rejectEntry(r *replica, err error) {
	name := l.Metadata().describe(r.name)
	if errors.Is(err, problem.ErrNewerFormat) {
		l.fail(fmt.Errorf("cannot read %s: %w", name, err))
		l.stop(err)
		return
	}
	l.log.Error("a replica is out of service", "log", name, "error", err)
	l.disable(r)
}
