// Package checkpoint keeps a job's position in Brock, and writes it in one transaction with the job's output.
//
// A [Log] is a compacted topic of one partition, and a consumer group of the same name. Each write is a transaction
// that appends to the topic and commits the poll that read the write before it. Brock commits a poll only once, and
// only for the newest process under a member's name. So the writes form one chain: none can be stored twice, however
// late it is repeated, and a copy that has been replaced can add nothing.
//
// That rests on no dedupe window, and on nothing in the output's topics, which may expire, be compacted or have
// other writers. The group can be deleted or reset without harm. The topic is the position, and must be kept.
package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
)

const (
	member = "writer"
	// claimKey is written when there is no other record to link the chain with.
	claimKey = "claim"
	// renewAfter keeps the member alive, and the group's lag_seconds low, while the job is idle.
	renewAfter     = 30 * time.Second
	sessionTimeout = "10m"
)

// Entry is one named part of a position. Its value is stored as JSON.
type Entry struct {
	Key   string
	Value any
}

// Log is one job's position. It is for one goroutine, and of no use after an error.
type Log struct {
	client *brock.Client
	name   string
	// cursor is that of the poll that the next write commits.
	cursor    string
	writtenAt time.Time
}

// Open creates the log's topic if there is none. It disturbs no other writer.
func Open(ctx context.Context, client *brock.Client, name string) (*Log, error) {
	settings := brock.TopicSettings{Partitions: new(1), Compact: new(true), MaxRecordBytes: new(int64(connect.LargestRecordBytes))}
	topic, err := connect.EnsureTopic(ctx, client, name, settings)
	if err != nil {
		return nil, err
	}
	if topic.Partitions != 1 || !topic.Compact || topic.RetentionTime != "forever" || topic.RetentionBytes >= 0 {
		return nil, fmt.Errorf("topic %s holds the position, so it must have one partition, be compacted, and have no limit on retention", name)
	}
	return &Log{client: client, name: name}, nil
}

// Read decodes an entry's newest value, and reports whether there is one. Before Claim, the value may be out of date.
func (l *Log) Read(ctx context.Context, key string, into any) (found bool, err error) {
	record, err := l.client.Latest(ctx, l.name, []byte(key))
	if errors.Is(err, brock.ErrRecordNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(record.Value, into); err != nil {
		return false, fmt.Errorf("%s/0 at offset %d is not a position: %w", l.name, record.Offset, err)
	}
	return true, nil
}

// Claim makes this the only writer. Transactions enter a partition in the order in which they were accepted,
// so once the claim is in the topic, so is every write that an earlier writer will ever have made.
func (l *Log) Claim(ctx context.Context) error {
	if _, err := l.poll(ctx, false); err != nil {
		return err
	}
	return l.Write(ctx, nil)
}

// Write stores output and entries, all or nothing. After an error, only Claim and Read can tell which it was.
func (l *Log) Write(ctx context.Context, output []brock.TopicRecords, entries ...Entry) error {
	if len(entries) == 0 {
		entries = []Entry{{claimKey, true}}
	}
	own := brock.TopicRecords{Topic: l.name}
	for _, entry := range entries {
		value, err := json.Marshal(entry.Value)
		if err != nil {
			return err
		}
		own.Records = append(own.Records, brock.RecordInput{Key: []byte(entry.Key), Value: value})
	}
	result, err := l.client.Transact(ctx, brock.Transaction{
		Produce: append([]brock.TopicRecords{own}, output...),
		Commit:  &brock.TransactionCommit{Group: l.name, Cursor: l.cursor},
	})
	if err != nil {
		return classify(err)
	}
	l.writtenAt = time.Now()
	places := result.Produce[0].Records
	return l.pollThrough(ctx, places[len(places)-1].Offset)
}

// Renew writes if nothing has been written for a while. An idle job calls it, and so learns if it has been replaced.
func (l *Log) Renew(ctx context.Context) error {
	if time.Since(l.writtenAt) < renewAfter {
		return nil
	}
	return l.Write(ctx, nil)
}

// pollThrough leaves uncommitted the poll that holds this offset, and commits those before it.
func (l *Log) pollThrough(ctx context.Context, offset int64) error {
	for commit := false; ; commit = true {
		records, err := l.poll(ctx, commit)
		if err != nil {
			return err
		}
		if len(records) == 0 {
			return connect.Temporary("the position in topic %s cannot be read back", l.name)
		}
		if records[len(records)-1].Offset >= offset {
			return nil
		}
	}
}

func (l *Log) poll(ctx context.Context, commit bool) ([]brock.Record, error) {
	request := brock.PollRequest{Topics: []string{l.name}, SessionTimeout: new(sessionTimeout)}
	if l.cursor != "" {
		request.Cursor = new(l.cursor)
		request.Commit = new(commit)
		request.Wait = new("10s")
	}
	result, err := l.client.Poll(ctx, l.name, member, request)
	if err != nil {
		return nil, classify(err)
	}
	l.cursor = result.Cursor
	return result.Records, nil
}

// classify marks the errors after which a new claim can go on. What to do once replaced is left to the job.
func classify(err error) error {
	if errors.Is(err, brock.ErrFenced) || errors.Is(err, brock.ErrMemberExpired) || errors.Is(err, brock.ErrAlreadyCommitted) {
		return connect.TemporaryError{Err: err}
	}
	return err
}

// Delete forgets a position for good.
func Delete(ctx context.Context, client *brock.Client, name string) error {
	err := client.Leave(ctx, name, member, "")
	if err == nil {
		err = client.DeleteGroup(ctx, name)
	}
	if err != nil && !errors.Is(err, brock.ErrGroupNotFound) {
		return err
	}
	err = client.DeleteTopic(ctx, name)
	if errors.Is(err, brock.ErrTopicNotFound) {
		return nil
	}
	return err
}
