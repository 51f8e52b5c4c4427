package cluster

import (
	"bytes"
	"strings"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
)

func TestRecordsTravelAndAreKeptCompressed(t *testing.T) {
	c := startCluster(t, 3)
	topic := c.create("t", meta.SettingsPatch{Partitions: new(3)})
	keys, value := numbered(300), strings.Repeat("x", 10_000)
	// Each node leads one partition, so two of the three shares are forwarded.
	c.produce("t", value, keys...)
	for _, n := range c.nodes {
		c.awaitOwnCopy(n, "t", keys)
		var sizeBytes int64
		for _, p := range topic.Placements {
			sizeBytes += n.host.Best(p.Log).Store.SizeBytes()
		}
		if want := int64(len(keys)*len(value) + len(strings.Join(keys, ""))); sizeBytes != want {
			t.Errorf("the topic's size is %d, want %d", sizeBytes, want)
		}
	}
	var backup bytes.Buffer
	c.must(c.any().Backup(t.Context(), &backup))
	if !bytes.HasPrefix(backup.Bytes(), []byte("BROCKBAK\x02")) || backup.Len() > len(keys)*len(value)/20 {
		t.Errorf("the backup begins with %.9q and has %d bytes", backup.Bytes(), backup.Len())
	}
}
