package cluster

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/archive"
	"github.com/brocklog/brock/internal/pause"
	"github.com/brocklog/brock/internal/problem"
)

// backupTries bounds how often a backup starts again because a leader or a topic changed under it.
const backupTries = 5

var errTornBackup = problem.New(problem.Unavailable, "leaders or topics kept changing while the backup began; try again")

// backup is every log of the cluster, pinned on its leader. One goroutine uses it.
type backup struct {
	router  *router
	barrier *barrier
	session sessionID
	checks  []BackupCheck

	metadata *meta.Metadata
	// pins has the services' logs, and then the partitions. Each one's answer is its header.
	pins []*exportCall
}

// BackupCheck reports whether no other log can have learned of an entry of a service's log that comes after the given index.
type BackupCheck func(ctx context.Context, log meta.LogName, applied uint64) (bool, error)

// Backup writes an archive of the whole cluster. It writes nothing until all the logs are pinned.
func (n *Node) Backup(ctx context.Context, w io.Writer, checks ...BackupCheck) error {
	for range backupTries {
		b := &backup{router: n.router, barrier: n.barrier, session: sessionID(rand.Int64()), checks: checks}
		err := b.pin(ctx)
		torn := errors.Is(err, errTornBackup) || errors.Is(err, errTopicDeleted)
		if err == nil {
			err = b.stream(ctx, w)
		}
		b.tell(releaseOp)
		if !torn {
			return err
		}
	}
	return errTornBackup
}

func (b *backup) tell(op *operation[sessionID, exportBytes]) {
	var nodes []meta.NodeID
	for _, pin := range b.pins {
		if !slices.Contains(nodes, pin.node) {
			nodes = append(nodes, pin.node)
		}
	}
	b.router.tellSession(op, b.session, nodes...)
}

// pin takes the services' logs before the partitions, so that no commit lies past an end and
// every finished transaction is there. Later transactions are held back in between.
func (b *backup) pin(ctx context.Context) error {
	before, err := b.barrier.formedMetadata(ctx)
	if err != nil {
		return err
	}
	for _, p := range before.ServiceLogs() {
		b.pins = append(b.pins, pinOp.newCall(p.Log, b.session))
	}
	serviceLogs := len(b.pins)
	pinOp.dispatch(ctx, b.router, b.pins...)
	if err := firstError(b.pins); err != nil {
		return err
	}

	b.metadata, err = b.barrier.formedMetadata(ctx)
	if err != nil {
		return err
	}
	if len(b.metadata.ServiceLogs()) != serviceLogs {
		return errTornBackup
	}
	for _, t := range b.metadata.Topics() {
		b.pins = append(b.pins, pinOp.callsTo(t.All(), b.session)...)
	}
	pinOp.dispatch(ctx, b.router, b.pins[serviceLogs:]...)
	// Renewing the session ends the pause.
	defer b.tell(renewOp)
	if err := firstError(b.pins); err != nil {
		return err
	}
	if err := b.checkVersionHeld(ctx); err != nil {
		return err
	}
	if err := b.checkHeldBack(ctx, b.pins[:serviceLogs]); err != nil {
		return err
	}
	return b.checkTransactionsAreWhole()
}

// checkVersionHeld finds a cluster version that rose while the logs were pinned, so that they may hold what the archive's version rules out.
func (b *backup) checkVersionHeld(ctx context.Context) error {
	after, err := b.barrier.formedMetadata(ctx)
	if err == nil && after.ClusterVersion() != b.metadata.ClusterVersion() {
		return errTornBackup
	}
	return err
}

// checkHeldBack finds a pause that ran out, or was lost with its leader, while the logs were being pinned.
func (b *backup) checkHeldBack(ctx context.Context, services []*exportCall) error {
	for _, pin := range services {
		state, _, err := engine.ParseHeader(pin.answer)
		if err != nil {
			return err
		}
		for _, check := range b.checks {
			held, err := check(ctx, pin.log, uint64(state.Applied))
			if err != nil {
				return err
			}
			if !held {
				return errTornBackup
			}
		}
	}
	return nil
}

// checkTransactionsAreWhole finds a transaction that slipped through: one that a partition has, and its service's log lacks.
func (b *backup) checkTransactionsAreWhole() error {
	appliedBySource := map[int]engine.Index{}
	for _, pin := range b.pins {
		state, _, err := engine.ParseHeader(pin.answer)
		if err != nil {
			return err
		}
		if pin.log.Internal() {
			appliedBySource[pin.log.Source()] = state.Applied
		}
		for source, applied := range appliedBySource {
			if state.Mark(source) > applied {
				return errTornBackup
			}
		}
	}
	return nil
}

func (b *backup) stream(ctx context.Context, w io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for pause.For(ctx, sessionTimeout/4) {
			b.tell(renewOp)
		}
	}()
	version := archive.Plain
	if b.metadata.ClusterVersion() >= meta.VersionStrict {
		version = archive.Compressed
	}
	out := archive.NewWriter(w, version)
	if err := out.Frame(archive.Metadata, b.metadata.Encode()); err != nil {
		return err
	}
	for _, pin := range b.pins {
		if err := out.Frame(archive.Log, pin.answer); err != nil {
			return err
		}
		err := b.router.eachPage(ctx, pin.node, pin.log, b.session, func(page []byte) error { return out.Frame(archive.Page, page) })
		if errors.Is(err, replica.ErrNotServed) || errors.Is(err, errNoAnswer) {
			return errSessionGone
		}
		if err != nil {
			return err
		}
	}
	return out.Frame(archive.End, nil)
}
