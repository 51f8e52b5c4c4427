package server

import (
	"slices"
	"strconv"

	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// The answers about groups can be far larger than their requests, so they are encoded and written piece by piece.

const (
	// listPiece is how many items of a list are encoded at once.
	listPiece = 32
	// listItemBytes is about what one item takes in JSON.
	listItemBytes = 128
)

// appendList appends items as a JSON array of their types in package api.
func appendList[From, To any](a answer, items []From, convert func(From) To) error {
	a.b = append(a.b, '[')
	first := true
	for piece := range slices.Chunk(items, listPiece) {
		text := marshal(converted(piece, convert))
		text = text[len("[") : len(text)-len("]\n")]
		if !first {
			a.b = append(a.b, ',')
		}
		first = false
		if err := a.room(len(text) + listItemBytes); err != nil {
			return err
		}
		a.b = append(a.b, text...)
	}
	a.b = append(a.b, ']')
	return nil
}

// sendList answers with an object whose only field is a list.
func sendList[From, To any](rq *request, field string, items []From, convert func(From) To) error {
	a := rq.newAnswer(typeJSON, int64(len(items)+1)*listItemBytes)
	a.b = append(a.b, `{"`+field+`":`...)
	if err := appendList(a, items, convert); err != nil {
		return err
	}
	a.b = append(a.b, "}\n"...)
	return a.finish()
}

// group appends an api.Group. Go and JSON quote names, states and times alike.
func (a answer) group(g groups.Group) error {
	if err := a.room(8 * listItemBytes); err != nil {
		return err
	}
	a.b = strconv.AppendQuote(append(a.b, `{"name":`...), g.Name)
	a.b = strconv.AppendQuote(append(a.b, `,"state":`...), g.State)
	a.b = strconv.AppendInt(append(a.b, `,"lag":`...), g.Lag, 10)
	a.b = append(a.b, `,"members":[`...)
	for i, m := range g.Members {
		if i > 0 {
			a.b = append(a.b, ',')
		}
		if err := a.member(m); err != nil {
			return err
		}
	}
	a.b = append(a.b, `],"partitions":`...)
	if err := appendList(a, g.Partitions, progressAnswer); err != nil {
		return err
	}
	if count, _ := g.Unavailable(); count > 0 {
		a.b = strconv.AppendInt(append(a.b, `,"unavailable_partitions":`...), int64(count), 10)
	}
	a.b = append(a.b, '}')
	return nil
}

// member appends an api.GroupMember.
func (a answer) member(m groups.Member) error {
	if err := a.room(8 * listItemBytes); err != nil {
		return err
	}
	a.b = strconv.AppendQuote(append(a.b, `{"name":`...), m.Name)
	a.b = strconv.AppendQuote(append(a.b, `,"last_seen":`...), timeparse.FormatTime(m.LastSeen.UnixMilli()))
	a.b = append(a.b, `,"assignment":`...)
	if err := appendList(a, m.Assignment, assignedAnswer); err != nil {
		return err
	}
	a.b = append(a.b, '}')
	return nil
}

func progressAnswer(p groups.Progress) api.GroupPartition {
	out := api.GroupPartition{
		Topic:        p.Topic,
		Partition:    p.Partition,
		LogEndOffset: int64(p.End),
		Lag:          p.Lag,
		LagSeconds:   float64(p.Age.Milliseconds()) / 1000,
	}
	if p.Member != "" {
		out.Member = new(p.Member)
	}
	if p.Committed {
		out.CommittedOffset = new(int64(p.Offset))
	}
	if p.Unavailable != nil {
		out.Unavailable = new(true)
	}
	return out
}

func assignedAnswer(tp groups.TopicPartition) api.TopicPartition {
	return api.TopicPartition{Topic: tp.Topic, Partition: tp.Partition}
}
