package server

import (
	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

// Commit commits a poll, or chosen offsets.
func (s *Server) Commit(c echo.Context, name api.GroupName) error {
	rq := requestOf(c)
	var body api.CommitRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	group, err := rq.call.Group(name)
	if err != nil {
		return err
	}
	return rq.sendCommits(group.Commit(orZero(body.Cursor), commitsOf(body.Offsets)))
}

// ListCommits answers with a group's commits.
func (s *Server) ListCommits(c echo.Context, name api.GroupName, params api.ListCommitsParams) error {
	rq := requestOf(c)
	group, err := rq.call.Group(name)
	if err != nil {
		return err
	}
	if params.Topic != nil {
		return rq.sendCommits(group.CommitsIn(*params.Topic))
	}
	return rq.sendCommits(group.Commits())
}

// ResetGroup moves a group's commits in either direction.
func (s *Server) ResetGroup(c echo.Context, name api.GroupName) error {
	rq := requestOf(c)
	var body api.ResetRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	group, err := rq.call.Group(name)
	if err != nil {
		return err
	}
	offsets, dryRun := commitsOf(body.Offsets), orZero(body.DryRun)
	switch {
	case len(offsets) > 0 && body.Topic == nil && body.To == nil:
		return rq.sendCommits(group.Reset(offsets, dryRun))
	case body.Offsets == nil && body.Topic != nil && body.To != nil:
		to, err := parseClockedPosition("to", body.To, body.Clock)
		if err != nil {
			return err
		}
		return rq.sendCommits(group.ResetTopic(*body.Topic, to, dryRun))
	}
	return problem.Invalid(`give either topic and to, as in {"topic":"orders","to":"earliest"}, or at least one entry in offsets`)
}

// commitsOf returns nil only if the field is absent.
func commitsOf(offsets *[]api.CommittedOffset) []broker.Commit {
	if offsets == nil {
		return nil
	}
	return converted(*offsets, func(o api.CommittedOffset) broker.Commit {
		return broker.Commit{
			TopicPartition: broker.TopicPartition{Topic: o.Topic, Partition: o.Partition},
			Offset:         record.Offset(o.Offset),
			Metadata:       orZero(o.Metadata),
		}
	})
}

func commitAnswer(c broker.Commit) api.CommittedOffset {
	out := api.CommittedOffset{Topic: c.Topic, Partition: c.Partition, Offset: int64(c.Offset)}
	if c.Metadata != "" {
		out.Metadata = new(c.Metadata)
	}
	return out
}

func (rq *request) sendCommits(commits []broker.Commit, err error) error {
	if err != nil {
		return err
	}
	return sendList(rq, "offsets", commits, commitAnswer)
}
