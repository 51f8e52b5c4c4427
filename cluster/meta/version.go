package meta

import (
	"bytes"
	"encoding/json"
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

// CheckPeerVersion refuses a node that could not read what the cluster writes.
func (m *Metadata) CheckPeerVersion(reads ClusterVersion) error {
	if reads >= m.ClusterVersion() {
		return nil
	}
	return problem.Invalid("the cluster runs at version %d, and this node's release reads only up to %d; upgrade it", m.ClusterVersion(), reads)
}

func checkReadable(v ClusterVersion) error {
	if v > NewestVersion {
		return fmt.Errorf("it has cluster version %d, and this Brock reads up to %d: %w", v, NewestVersion, problem.ErrNewerFormat)
	}
	return nil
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

// encode is only for this package's own types, which JSON can always hold.
func encode(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}
