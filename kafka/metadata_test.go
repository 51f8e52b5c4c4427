package kafka

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/kafkatest"
)

func TestMetadataNamesEveryNodeAndLeader(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{nodes: 3})
	r.http("PUT", "/v1/topics/single", `{"partitions":3,"replication_factor":1}`)
	answer := ask[*kmsg.MetadataResponse](r, r.client(), kmsg.NewPtrMetadataRequest())
	if len(answer.Brokers) != 3 || len(answer.Topics) != 2 {
		t.Fatalf("got %+v", answer)
	}
	// The node that was asked holds only one of the three.
	for _, p := range answer.Topics[0].Partitions {
		if p.ErrorCode != 0 || p.Leader != p.Replicas[0] {
			t.Errorf("got %+v", p)
		}
	}

	byID := kmsg.NewPtrMetadataRequest()
	byID.Topics = []kmsg.MetadataRequestTopic{{TopicID: answer.Topics[0].TopicID}}
	if got := ask[*kmsg.MetadataResponse](r, r.client(), byID).Topics[0]; got.ErrorCode != 0 || *got.Topic != "single" {
		t.Errorf("by its id, got %+v", got)
	}
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{broker: broker.Config{AdminToken: adminSecret}})
	r.createTopic("orders", 1)
	r.createTopic("salaries", 1)
	list := func(client *kgo.Client) error {
		_, err := client.SeedBrokers()[0].Request(r.ctx(), kmsg.NewPtrMetadataRequest())
		return err
	}
	if err := list(r.clientAs("")); err == nil {
		t.Error("a client with no token was served")
	}
	if err := list(r.clientAs("wrong")); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("a wrong token got %v", err)
	}

	client := r.clientAs(r.token("shop", "consume orders"))
	topics := ask[*kmsg.MetadataResponse](r, client, kmsg.NewPtrMetadataRequest()).Topics
	if len(topics) != 1 || *topics[0].Topic != "orders" {
		t.Errorf("the token sees %+v", topics)
	}
	r.http("DELETE", "/v1/tokens/shop", "")
	if err := list(client); err == nil {
		t.Error("a revoked token was served on its open connection")
	}
}

func TestSignInOverTLSWithTheOldHandshake(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	r := startRig(t, options{broker: broker.Config{AdminToken: adminSecret}, kafka: Config{TLS: &tls.Config{Certificates: certified.TLS.Certificates}}})
	r.createTopic("t", 1)
	oldHandshake := kversion.Stable()
	oldHandshake.SetMaxKeyVersion(int16(kmsg.SASLHandshake), 0)
	client := r.client(kgo.DialTLSConfig(certified.Client().Transport.(*http.Transport).TLSClientConfig), kgo.MaxVersions(oldHandshake))
	r.produce(client, &kgo.Record{Topic: "t"})
}

func TestTheOffsetsTopicIsListedAndCannotBeRead(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{broker: broker.Config{AutoCreateTopics: true}})
	client := r.client()
	listed := ask[*kmsg.MetadataResponse](r, client, kmsg.NewPtrMetadataRequest()).Topics
	if len(listed) != 1 || *listed[0].Topic != offsetsTopic || !listed[0].IsInternal {
		t.Fatalf("got %+v", listed)
	}
	if got := r.givenConfigs(client, offsetsTopic); got != "cleanup.policy=compact" {
		t.Errorf("its configs are %s", got)
	}
	conn := r.nodes[0].dial()
	fetched := must(kafkatest.Do[*kmsg.FetchResponse](conn, kafkatest.Fetch(offsetsTopic, 0, 0, 0)))
	produced := must(kafkatest.Do[*kmsg.ProduceResponse](conn, kafkatest.Produce(offsetsTopic, 0, sequenced(kafkatest.NoProducer, -1, -1))))
	for _, code := range []int16{fetched.Topics[0].Partitions[0].ErrorCode, produced.Topics[0].Partitions[0].ErrorCode} {
		if code != kerr.TopicAuthorizationFailed.Code {
			t.Errorf("got %s", wordOf(code, 0))
		}
	}
	if status, _ := r.http("GET", "/v1/topics/"+offsetsTopic, ""); status != http.StatusNotFound {
		t.Errorf("over HTTP, got %d", status)
	}
}
