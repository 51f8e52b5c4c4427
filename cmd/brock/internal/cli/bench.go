package cli

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

const (
	minValueBytes     = 64
	maxLatencySamples = 10_000_000
)

// bench measures a server on a topic of its own.
type bench struct {
	duration             durationFlag
	producers, consumers int
	batch, valueBytes    int
	rate                 int
	maxBytes             *int64
	settings             brock.TopicSettings
	topic                string

	run *run
	// padding fills values up to valueBytes.
	padding string
}

type benchResult struct {
	Partitions        int         `json:"partitions"`
	ReplicationFactor int         `json:"replication_factor"`
	ValueBytes        int         `json:"value_bytes"`
	Produce           throughput  `json:"produce"`
	Consume           throughput  `json:"consume"`
	Rate              int         `json:"rate"`
	Acknowledged      percentiles `json:"acknowledged"`
	Delivered         percentiles `json:"delivered"`
}

func newBench() *cobra.Command {
	b := bench{duration: durationFlag{value: 5 * time.Second}, maxBytes: new(int64(1 << 30))}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a server's throughput and latency",
		Long: "Measure a server on a topic that is made for the purpose and deleted afterwards:\n" +
			"produce as fast as it allows, read the records back, then send single records at a fixed\n" +
			"rate. Latency counts from when each was due, so a stall shows in every record it held up.\n\n" +
			"The load is real, and slows the server's other clients.",
		Example: `  brock bench
  brock bench --producers 64 --batch 1 --rate 500 --json`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.Var(&b.duration, "duration", "how long each of the three steps may take")
	flags.IntVar(&b.producers, "producers", 16, "how many produce requests are under way at once")
	flags.IntVar(&b.batch, "batch", 100, "records in each produce request")
	flags.IntVar(&b.consumers, "consumers", 2, "how many readers each replay the topic")
	flags.IntVar(&b.valueBytes, "value-bytes", 200, "the size of each JSON value")
	flags.IntVar(&b.rate, "rate", 1000, "records a second while latency is measured")
	optionalFlag(flags, &b.maxBytes, "max-bytes", parseBytes, "stop producing at this `size`, to spare the disk (default 1GiB)")
	optionalFlag(flags, &b.settings.Partitions, "partitions", parseCount[int], "the topic's `number` of partitions (default 1)")
	optionalFlag(flags, &b.settings.ReplicationFactor, "replication-factor", parseCount[int], "the topic's `number` of replicas (default: up to 3)")
	return clientCommand(cmd, func(r *run, _ []string) error {
		b.run = r
		err := b.all()
		if err != nil && r.ctx.Err() != nil {
			return errInterrupted // Whether a cancelled request stored its records matters to nobody.
		}
		return err
	})
}

func (b *bench) check() error {
	for _, f := range []struct {
		name               string
		value, least, most int
	}{
		{"producers", b.producers, 1, maxConnections},
		{"consumers", b.consumers, 1, maxConnections},
		{"batch", b.batch, 1, 100_000},
		{"value-bytes", b.valueBytes, minValueBytes, 1 << 20},
		{"rate", b.rate, 1, 1_000_000},
	} {
		if f.value < f.least || f.value > f.most {
			return usageError("--%s is %d; give %d to %d", f.name, f.value, f.least, f.most)
		}
	}
	switch {
	case b.duration.value == 0 || *b.maxBytes <= 0:
		return usageError("--duration and --max-bytes must be above 0")
	case b.batch*b.valueBytes > 8<<20:
		return usageError("--batch times --value-bytes is over 8 MiB; lower one of them")
	case b.producers*b.batch*b.valueBytes > 1<<30:
		return usageError("--producers times --batch times --value-bytes is over 1 GiB; lower one of them")
	case float64(b.rate)*b.duration.value.Seconds() > maxLatencySamples:
		return usageError("--rate times --duration is over %s; lower one of them", counted(maxLatencySamples, "record"))
	}
	return nil
}

func (b *bench) all() error {
	if err := b.check(); err != nil {
		return err
	}
	random := make([]byte, b.valueBytes+paddingSpread)
	_, _ = rand.Read(random) // it never fails
	b.padding = base64.RawURLEncoding.EncodeToString(random)
	b.topic = "brock-bench-" + strings.ToLower(rand.Text()[:10])
	// If this process is killed, the records still go.
	b.settings.RetentionTime = new(fmt.Sprintf("%dms", (time.Hour + 3*b.duration.value).Milliseconds()))
	ctx, cancel := b.run.lingering()
	defer cancel()
	t, _, err := b.run.client.CreateTopic(ctx, b.topic, b.settings)
	if err != nil {
		return err
	}
	defer b.deleteTopic(ctx)

	result := benchResult{Partitions: t.Partitions, ReplicationFactor: t.ReplicationFactor, ValueBytes: b.valueBytes, Rate: b.rate}
	result.Produce, err = b.produce()
	if err != nil {
		return fmt.Errorf("producing: %w", err)
	}
	result.Consume, err = b.consume(result.Produce.Records)
	if err != nil {
		return fmt.Errorf("consuming: %w", err)
	}
	result.Acknowledged, result.Delivered, err = b.latency()
	if err != nil {
		return fmt.Errorf("measuring latency: %w", err)
	}
	return b.run.report(result, func(p *page) { b.describe(p, result) })
}

func (b *bench) deleteTopic(ctx context.Context) {
	if err := b.run.client.DeleteTopic(ctx, b.topic); err != nil {
		b.run.status.say("warning: the topic may be left behind; run `brock topic delete %s`: %v", b.topic, err)
	}
}

// paddingSpread is how many bytes go by before the values' padding repeats. It is too far for compression to flatter the figures.
const paddingSpread = 1 << 20

// value returns valueBytes of JSON that hold n.
func (b *bench) value(n int64) []byte {
	value := fmt.Appendf(make([]byte, 0, b.valueBytes), `{"n":%d,"pad":"`, n)
	padding := b.padding[n%paddingSpread*int64(b.valueBytes)%paddingSpread:]
	return append(append(value, padding[:b.valueBytes-len(value)-2]...), `"}`...)
}

func (b *bench) describe(p *page, r benchResult) {
	p.line("Values of %d bytes, %s, %s.", r.ValueBytes, counted(r.Partitions, "partition"), counted(r.ReplicationFactor, "replica"))
	p.gap()
	speed := func(name string, t throughput) row {
		return row{name, humanize.Comma(int64(t.RecordsPerSecond)), fmt.Sprintf("%.1f", t.BytesPerSecond/1e6), humanize.Comma(t.Records)}
	}
	p.table("THROUGHPUT,RECORDS/S,MB/S,RECORDS", []row{
		speed(fmt.Sprintf("Produce, %s of %s", counted(b.producers, "producer"), counted(b.batch, "record")), r.Produce),
		speed("Consume, "+counted(b.consumers, "reader"), r.Consume),
	})
	p.gap()
	delay := func(name string, l percentiles) row {
		return append(row{name}, each([]float64{l.P50Ms, l.P90Ms, l.P99Ms, l.P999Ms, l.MaxMs}, func(ms float64) any { return fmt.Sprintf("%.2f ms", ms) })...)
	}
	p.table(fmt.Sprintf("LATENCY AT %d RECORDS/S,P50,P90,P99,P99.9,MAX", r.Rate), []row{
		delay("Until acknowledged", r.Acknowledged), delay("Until a consumer has it", r.Delivered),
	})
}
