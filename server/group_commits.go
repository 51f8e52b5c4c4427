package server

import (
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

// Commit commits a poll, or chosen offsets.
func (s *Server) Commit(c echo.Context, group api.GroupName) error {
	rq := requestOf(c)
	var body api.CommitRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	client, err := rq.groups()
	if err != nil {
		return err
	}
	return rq.sendCommits(client.Commit(rq.ctx(), group, orZero(body.Cursor), commitsOf(body.Offsets)))
}

// ListCommits answers with a group's commits.
func (s *Server) ListCommits(c echo.Context, group api.GroupName, params api.ListCommitsParams) error {
	rq := requestOf(c)
	client, err := rq.groups()
	if err != nil {
		return err
	}
	commits, err := client.Commits(rq.ctx(), group)
	if err == nil && params.Topic != nil {
		_, err = rq.topic(*params.Topic)
		commits = slices.DeleteFunc(commits, func(c groups.Commit) bool { return c.Topic != *params.Topic })
	}
	return rq.sendCommits(commits, err)
}

// ResetGroup moves a group's commits in either direction.
func (s *Server) ResetGroup(c echo.Context, group api.GroupName) error {
	rq := requestOf(c)
	var body api.ResetRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	client, err := rq.groups()
	if err != nil {
		return err
	}
	offsets, err := rq.resetOffsets(client, body)
	if err != nil {
		return err
	}
	return rq.sendCommits(client.Reset(rq.ctx(), group, offsets, orZero(body.DryRun)))
}

func (rq *request) resetOffsets(client groups.Client, body api.ResetRequest) ([]groups.Commit, error) {
	if offsets := commitsOf(body.Offsets); len(offsets) > 0 && body.Topic == nil && body.To == nil {
		return offsets, nil
	}
	if body.Topic == nil || body.To == nil || body.Offsets != nil {
		return nil, problem.Invalid(`give either topic and to, as in {"topic":"orders","to":"earliest"}, or at least one entry in offsets`)
	}
	to, err := parsePosition("to", body.To)
	if err != nil {
		return nil, err
	}
	t, err := rq.topic(*body.Topic)
	if err != nil {
		return nil, err
	}
	return client.Locate(rq.ctx(), t, to)
}

// commitsOf returns nil only if the field is absent.
func commitsOf(offsets *[]api.CommittedOffset) []groups.Commit {
	if offsets == nil {
		return nil
	}
	return converted(*offsets, func(o api.CommittedOffset) groups.Commit {
		return groups.Commit{TopicPartition: groups.TopicPartition{Topic: o.Topic, Partition: o.Partition},
			Offset: record.Offset(o.Offset), Metadata: orZero(o.Metadata)}
	})
}

func commitAnswer(c groups.Commit) api.CommittedOffset {
	out := api.CommittedOffset{Topic: c.Topic, Partition: c.Partition, Offset: int64(c.Offset)}
	if c.Metadata != "" {
		out.Metadata = &c.Metadata
	}
	return out
}

func (rq *request) sendCommits(commits []groups.Commit, err error) error {
	if err != nil {
		return err
	}
	// A commit has had its effect by now, so its answer is counted but never refused.
	rq.answerMemory.set(max(rq.answerMemory.bytes, groups.SizeOfCommits(commits)))
	return sendList(rq, "offsets", commits, commitAnswer)
}
