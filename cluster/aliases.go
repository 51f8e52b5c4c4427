package cluster

import (
	"context"

	"github.com/brocklog/brock/cluster/meta"
)

// The names under which callers knew what is now in meta.
type (
	Metadata      = meta.Metadata
	Topic         = meta.Topic
	TopicID       = meta.TopicID
	Partition     = meta.Partition
	Settings      = meta.Settings
	SettingsPatch = meta.SettingsPatch
	Growth        = meta.Growth
	Token         = meta.Token
	Grant         = meta.Grant
	NodeID        = meta.NodeID
	GroupLog      = ServiceLog
)

// Likewise.
const (
	MaxPartitions   = meta.MaxPartitions
	MaxRecordBytes  = meta.MaxRecordBytes
	MaxDedupeWindow = meta.MaxDedupeWindow
	Forever         = meta.Forever
	Unlimited       = meta.Unlimited
	GroupLogs       = meta.GroupLogs
)

// CheckName is meta.CheckName.
var CheckName = meta.CheckName

// Sync is CurrentMetadata.
func (n *Node) Sync(ctx context.Context) (*meta.Metadata, error) { return n.CurrentMetadata(ctx) }
