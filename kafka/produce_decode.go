package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxProduceEntries bounds the topics and partitions of one produce request, together.
	maxProduceEntries = 1 << 15
	// produceEntryBytes is about the memory that it takes to answer one of them.
	produceEntryBytes = 512
)

var errMalformedProduce = errors.New("the Produce request is malformed, or names too many partitions")

// produceReader reads what kmsg's ReadFrom would. That allocates for every entry
// and tag that a request announces, which for a frame of this size can be a gigabyte.
type produceReader struct {
	kbin.Reader
	flexible bool
	entries  int
	request  *request
}

func (r *request) decodeProduce() (*kmsg.ProduceRequest, error) {
	q := &kmsg.ProduceRequest{Version: r.version}
	body, err := r.body(q.IsFlexible())
	if err != nil {
		return nil, err
	}
	in := produceReader{Reader: kbin.Reader{Src: body}, flexible: q.IsFlexible(), request: r}
	if q.Version >= 3 {
		in.skipTransactionalID()
	}
	q.Acks = in.Int16()
	q.TimeoutMillis = in.Int32()
	topics, err := in.count()
	if err != nil {
		return nil, err
	}
	q.Topics = make([]kmsg.ProduceRequestTopic, topics)
	for i := range q.Topics {
		if err := in.readTopic(&q.Topics[i]); err != nil {
			return nil, err
		}
	}
	in.skipTags()
	if !in.Ok() {
		return nil, errMalformedProduce
	}
	return q, nil
}

func (in *produceReader) readTopic(t *kmsg.ProduceRequestTopic) error {
	if in.flexible {
		t.Topic = in.CompactString()
	} else {
		t.Topic = in.String()
	}
	partitions, err := in.count()
	if err != nil {
		return err
	}
	t.Partitions = make([]kmsg.ProduceRequestTopicPartition, partitions)
	for i := range t.Partitions {
		p := &t.Partitions[i]
		p.Partition = in.Int32()
		if in.flexible {
			p.Records = in.CompactNullableBytes()
		} else {
			p.Records = in.NullableBytes()
		}
		in.skipTags()
	}
	in.skipTags()
	return nil
}

// count reads the length of an array, and reserves memory for its entries.
func (in *produceReader) count() (int, error) {
	var n int32
	if in.flexible {
		n = in.CompactArrayLen()
	} else {
		n = in.ArrayLen()
	}
	in.entries += int(n)
	if n < 0 || in.entries > maxProduceEntries {
		return 0, errMalformedProduce
	}
	return int(n), in.request.awaitMemory(in.request.call.RequestMemory.Bytes() + int64(n)*produceEntryBytes)
}

func (in *produceReader) skipTransactionalID() {
	if in.flexible {
		in.UnsafeCompactNullableString()
	} else {
		in.UnsafeNullableString()
	}
}

func (in *produceReader) skipTags() {
	if in.flexible {
		kmsg.SkipTags(&in.Reader)
	}
}
