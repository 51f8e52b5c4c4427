package telemetry

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const kafkaDuration = "brock.kafka.request.duration"

// kafkaSeries holds only names that the protocol defines, which bounds their number.
type kafkaSeries struct{ request, failure string }

type kafkaMetrics struct {
	duration metric.Float64Histogram
	// options maps a kafkaSeries to its []metric.RecordOption.
	options sync.Map
}

func (k *kafkaMetrics) register(meter metric.Meter) (err error) {
	k.duration, err = meter.Float64Histogram(kafkaDuration, metric.WithUnit("s"),
		metric.WithDescription("Time to answer a request of Kafka's protocol, with any wait."))
	return err
}

// KafkaRequest counts an answered request. failure is Kafka's name for an error in the answer, or "".
func (t *Telemetry) KafkaRequest(request, failure string, took time.Duration) {
	if t == nil {
		return
	}
	series := kafkaSeries{request, failure}
	options, known := t.kafka.options.Load(series)
	if !known {
		attributes := []attribute.KeyValue{attribute.String("request", request)}
		if failure != "" {
			attributes = append(attributes, attribute.String("error.type", failure))
		}
		options = []metric.RecordOption{metric.WithAttributeSet(attribute.NewSet(attributes...))}
		t.kafka.options.Store(series, options)
	}
	t.kafka.duration.Record(context.Background(), took.Seconds(), options.([]metric.RecordOption)...)
}
