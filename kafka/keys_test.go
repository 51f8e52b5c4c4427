package kafka

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

func TestAMisplacedKey(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopicWith("indexed", meta.SettingsPatch{Partitions: new(2), IndexKeys: new(true)})
	r.createTopicWith("compacted", meta.SettingsPatch{Partitions: new(2), Compact: new(true)})
	client := r.client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	key := []byte("k")
	home := int32(record.Murmur2.Partition(key, 2))
	appendIf := func(topic, expected string, want int, text string) {
		t.Helper()
		status, got := r.http("POST", "/v1/topics/"+topic+"/records?expected_key_offset="+expected, `{"key":"k","value":1}`)
		if status != want || !strings.Contains(got, text) {
			t.Errorf("%s: got %d %s", topic, status, got)
		}
	}

	r.produce(client, &kgo.Record{Topic: "indexed", Partition: home, Key: key, Value: key})
	err := client.ProduceSync(r.ctx(), &kgo.Record{Topic: "indexed", Partition: 1 - home, Key: key, Value: key}).FirstErr()
	if !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("a topic with index_keys answered a misplaced key with %v", err)
	}
	appendIf("indexed", "-1", 409, `"key_offset":0`)

	r.produce(client, &kgo.Record{Topic: "compacted", Partition: 1 - home, Key: key, Value: key})
	appendIf("compacted", "-1", 400, "outside its partition")
}
