package kafka

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brocklog/brock/cluster/meta"
)

func TestASchemaRefusesABatch(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopicWith("orders", meta.SettingsPatch{Schema: new(`{"properties":{"total":{"type":"number"}}}`)})
	client := r.client()
	for _, value := range []string{`{"total":"1"}`, "\x00\x01"} {
		err := client.ProduceSync(r.ctx(), &kgo.Record{Topic: "orders", Value: []byte(value)}).FirstErr()
		if !errors.Is(err, kerr.InvalidRecord) {
			t.Errorf("%q: got %v", value, err)
		}
	}
	r.produce(client, &kgo.Record{Topic: "orders", Value: []byte(`{ "total": 1 }`)}, &kgo.Record{Topic: "orders", Key: []byte("gone")})
	if _, got := r.http("GET", "/v1/topics/orders", ""); !strings.Contains(got, `"message_count":2`) {
		t.Errorf("got %s", got)
	}
}
