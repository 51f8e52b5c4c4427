package brock_test

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

func TestSendMeasuresARecordAsTheServerDoes(t *testing.T) {
	client, _ := withOrders(t, 0)
	producer := client.Producer("orders", brock.ProducerOptions{})
	padded := brock.RecordInput{Value: []byte("[1," + strings.Repeat(" ", 10_000) + "2]")}
	is(t, producer.Send(t.Context(), padded), nil)
	for _, r := range []brock.RecordInput{
		{Bytes: make([]byte, 10_000)},
		{Bytes: make([]byte, 1999), Headers: []brock.Header{{"a", "b"}}},
		{Key: bytes.Repeat([]byte("k"), 33<<10), Tombstone: true},
		{Bytes: []byte{}, Headers: make([]brock.Header, 129)},
	} {
		is(t, producer.Send(t.Context(), r), brock.ErrTooLarge)
	}
	is(t, producer.Send(t.Context(), brock.RecordInput{Bytes: make([]byte, 2000)}), nil)
	is(t, producer.Close(t.Context()), nil)
	equal(t, must(client.Topic(t.Context(), "orders")).MessageCount, 2)
}

func TestKeepGoingHidesNoFailureFromFlush(t *testing.T) {
	client, _ := withOrders(t, 0)
	producer := client.Producer("orders", brock.ProducerOptions{KeepGoing: true})
	misplaced := brock.RecordInput{Value: []byte("1"), Partition: new(7)}
	for _, r := range []brock.RecordInput{number(0), number(1), misplaced, number(2)} {
		is(t, producer.Send(t.Context(), r), nil)
	}
	is(t, producer.Flush(t.Context()), brock.ErrPartitionNotFound)
	equal(t, must(producer.SendAndWait(t.Context(), number(3))).Offset, 3)
	is(t, producer.Close(t.Context()), brock.ErrPartitionNotFound)
}

func TestManualCommitGivesUpAPartitionThatItHeldTooLong(t *testing.T) {
	client, _ := withOrders(t, 0)
	must(client.AlterTopic(t.Context(), "orders", brock.TopicSettings{Partitions: new(2)}))
	for p := range 2 {
		for i := range 100 {
			must(client.ProduceWith(t.Context(), "orders", []brock.RecordInput{number(i)}, brock.ProduceOptions{Partition: &p}))
		}
	}
	var losses []brock.Loss
	options := brock.ConsumerOptions{Topics: []string{"orders"}, ManualCommit: true, SessionTimeout: 3 * time.Second, ProcessingTimeout: 2 * time.Second}
	rival := client.Consumer("g", options)
	options.OnLost = func(loss brock.Loss) { losses = append(losses, loss) }
	consumer, given := client.Consumer("g", options), 0
	for _, err := range consumer.Records(t.Context()) {
		is(t, err, nil)
		if given++; len(losses) > 0 || given == 100 {
			break
		}
		if given == 1 {
			must(rival.Poll(t.Context()))
		}
		time.Sleep(100 * time.Millisecond)
	}
	if len(losses) != 1 || losses[0].Uncommitted != given-1 {
		t.Errorf("the losses are %v, want one of %d records", losses, given-1)
	}
	equal(t, committed(t, client, "g"), 0)
	is(t, errors.Join(consumer.Close(t.Context()), rival.Close(t.Context())), nil)
}

// `go doc` shows no fields for an alias, so only enumerations may be aliases.
func TestGoDocShowsEveryModelsFields(t *testing.T) {
	structs := 0
	for _, path := range must(filepath.Glob("*.go")) {
		ast.Inspect(must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)), func(node ast.Node) bool {
			declaration, ok := node.(*ast.GenDecl)
			if !ok || declaration.Tok != token.TYPE {
				return true
			}
			for _, spec := range declaration.Specs {
				spec := spec.(*ast.TypeSpec)
				if !spec.Assign.IsValid() {
					structs++
				} else if !strings.Contains(declaration.Doc.Text(), "is a string: one of") {
					t.Errorf("%s is an alias", spec.Name)
				}
			}
			return false
		})
	}
	equal(t, structs > 30, true)
}
