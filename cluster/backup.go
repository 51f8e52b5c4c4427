package cluster

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/archive"
	"github.com/brocklog/brock/internal/problem"
)

// backupTries bounds how often a backup starts again because a leader or a topic changed under it.
const backupTries = 5

var errTornBackup = problem.New(problem.Unavailable, "leaders or topics kept changing while the backup began; try again")

// backup is every log of the cluster, pinned on its leader.
type backup struct {
	session  int64
	metadata *Metadata
	pins     []*task
}

// Backup writes an archive of the whole cluster. It writes nothing until all the logs are pinned.
func (n *Node) Backup(ctx context.Context, w io.Writer) (err error) {
	for range backupTries {
		b := &backup{session: rand.Int64()}
		if err = n.pin(ctx, b); err == nil {
			err = n.stream(ctx, b, w)
			n.tellSession(taskRelease, b.session, b.nodes()...)
			return err
		}
		n.tellSession(taskRelease, b.session, b.nodes()...)
		if !errors.Is(err, errTornBackup) && !errors.Is(err, errTopicDeleted) {
			return err
		}
	}
	return errTornBackup
}

func (b *backup) nodes() (nodes []NodeID) {
	for _, t := range b.pins {
		if !slices.Contains(nodes, t.node) {
			nodes = append(nodes, t.node)
		}
	}
	return nodes
}

// pin takes the group logs before the partitions, so that no commit lies past an end and every
// finished transaction is there. Later transactions are held back meanwhile; if one slips through, the backup is torn.
func (n *Node) pin(ctx context.Context, b *backup) (err error) {
	if _, err := n.Sync(ctx); err != nil {
		return err
	}
	for slot := range GroupLogs {
		b.pins = append(b.pins, &task{question: question{log: groupLogName(slot), argument: b.session}})
	}
	if n.dispatch(ctx, taskPin, b.pins...); firstError(b.pins) != nil {
		return firstError(b.pins)
	}
	if b.metadata, err = n.Sync(ctx); err != nil {
		return err
	}
	for _, t := range b.metadata.TopicList {
		b.pins = append(b.pins, tasksFor(t.All(), question{argument: b.session})...)
	}
	n.dispatch(ctx, taskPin, b.pins[GroupLogs:]...)
	n.tellSession(taskRenew, b.session, b.nodes()...)
	var applied [GroupLogs]engine.Index
	for i, t := range b.pins {
		if t.err != nil {
			return t.err
		}
		s, _, err := engine.ParseHeader(t.bytes)
		if err != nil {
			return err
		}
		if i < GroupLogs {
			applied[i] = s.Applied
		}
		for slot, index := range applied {
			if s.Mark(slot+1) > index {
				return errTornBackup
			}
		}
	}
	return nil
}

func (n *Node) stream(ctx context.Context, b *backup, w io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	nodes := b.nodes()
	go func() {
		for pause(ctx, sessionTimeout/4) {
			n.tellSession(taskRenew, b.session, nodes...)
		}
	}()
	out := archive.NewWriter(w)
	if err := out.Frame(archive.Metadata, toJSON(b.metadata.contents)); err != nil {
		return err
	}
	for _, t := range b.pins {
		if err := out.Frame(archive.Log, t.bytes); err != nil {
			return err
		}
		err := n.eachPage(ctx, t.node, t.log, b.session, func(page []byte) error { return out.Frame(archive.Page, page) })
		if errors.Is(err, ErrNotLeader) || errors.Is(err, errNoAnswer) {
			return errSessionGone
		} else if err != nil {
			return err
		}
	}
	return out.Frame(archive.End, nil)
}
