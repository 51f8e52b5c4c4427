package cluster

import "github.com/brocklog/brock/cluster/meta"

// Compress shrinks a share's records in place, once every node can read that. It is done once, before
// the share goes to its leader, so that the loop, the disk, the followers and backups all get the small form.
func (w *Writer) Compress(share *Share) {
	if w.Metadata().ClusterVersion() >= meta.VersionStrict {
		share.Run.Compress()
	}
}
