package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/kafka"
	"github.com/brocklog/brock/queues"
	"github.com/brocklog/brock/server"
)

// Only this file knows how a node is put together. It follows cmd/brock; the rest of the simulation is a client.

// process is one run of a node.
type process struct {
	endpoint *endpoint
	disk     *disk
	node     *cluster.Node
	broker   *broker.Broker
	api      *server.Server
	kafka    *kafka.Server
	served   chan error
}

func startProcess(m *machine, network *network, peers []string, log *slog.Logger) (*process, error) {
	p := &process{
		endpoint: &endpoint{network: network, host: m.host},
		disk:     &disk{syncTime: usualSyncTime},
		served:   make(chan error, 1),
	}
	listener, err := p.endpoint.Listen(m.httpAddress())
	if err != nil {
		return nil, err
	}
	kafkaListener, err := p.endpoint.Listen(m.kafkaAddress())
	if err != nil {
		return nil, err
	}
	p.node, err = cluster.Open(cluster.Config{
		DataDir: m.dataDir, SegmentBytes: engine.MinSegmentBytes, CleanupInterval: 5 * time.Second,
		URL: m.url(), Kafka: m.kafkaAddress(), PeerListen: m.peerAddress(), Peers: peers, Secret: "the secret of a simulated cluster",
		Groups: groups.New(groups.Config{Logger: log}).Service, Queues: queues.New(queues.Config{Logger: log}), Logger: log,
		Network: p.endpoint, BeforeSync: p.disk.beforeSync,
	})
	if err != nil {
		return nil, err
	}
	p.broker = broker.New(broker.Config{Node: p.node, Logger: log})
	p.api, err = server.New(server.Config{Broker: p.broker, Logger: log})
	if err != nil {
		return nil, errors.Join(err, p.node.Close())
	}
	go func() { p.served <- p.api.Serve(listener) }()
	p.kafka = kafka.New(kafka.Config{Broker: p.broker, Logger: log})
	go func() { _ = p.kafka.Serve(kafkaListener, 0) }()
	return p, nil
}

// handOver is the first half of a stop by SIGTERM.
func (p *process) handOver() {
	p.broker.Leave()
	ctx, cancel := context.WithTimeout(context.Background(), 1500*time.Millisecond)
	defer cancel()
	p.node.Handover(ctx)
}

// close gives the requests under way up to drain to finish. It returns the reason if the node had wanted to exit.
func (p *process) close(drain time.Duration) error {
	var failure error
	select {
	case failure = <-p.node.Failed():
	default:
	}
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	p.broker.Stop()
	p.kafka.Shutdown(ctx)
	p.api.Shutdown(ctx)
	<-p.served // a killed listener's error is no news
	p.disk.release()
	return errors.Join(failure, p.node.Close())
}

// sound returns nil if no log that the node leads is short of copies. The API would show only partitions.
func (p *process) sound() error {
	if stats := p.node.Stats(); stats.UnderReplicated+stats.DamagedReplicas > 0 {
		return fmt.Errorf("%d logs are short of copies, and %d replicas are damaged", stats.UnderReplicated, stats.DamagedReplicas)
	}
	return nil
}
