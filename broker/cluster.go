package broker

import (
	"context"
	"io"
	"math"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

const maxBackups = 2

// Cluster is what operators do with the nodes and with the data as a whole.
type Cluster struct{ call *Call }

// Cluster returns the call's way to the cluster.
func (c *Call) Cluster() Cluster { return Cluster{c} }

// ClusterState is the cluster as one node sees it.
type ClusterState struct {
	ID      string
	Version meta.ClusterVersion
	Self    meta.NodeID
	Nodes   []NodeState
}

// Describe needs any token. It asks no other node, since it is what an operator wants when there is no majority.
func (cl Cluster) Describe() (ClusterState, error) {
	if err := cl.call.requireToken(); err != nil {
		return ClusterState{}, err
	}
	node := cl.call.broker.node
	m := node.Metadata()
	self, nodes := node.Nodes()
	return ClusterState{ID: m.ClusterID, Version: m.ClusterVersion(), Self: self, Nodes: nodes}, nil
}

// RemoveNode starts to move a node's replicas away. It needs admin.
func (cl Cluster) RemoveNode(id int) error {
	c := cl.call
	if err := c.Require(Everything, ActionAdmin); err != nil {
		return err
	}
	if id < 1 || int64(id) > math.MaxUint32 {
		return problem.New(problem.NotFound, "there is no node %d", id).WithHint(problem.HintListNodes, "")
	}
	return c.broker.node.RemoveNode(c.ctx(), meta.NodeID(id))
}

// Backup writes an archive of the whole cluster to w. It needs admin, and takes the call's wait.
// After an error, what was written is not a whole archive.
func (cl Cluster) Backup(w io.Writer) error {
	c, b := cl.call, cl.call.broker
	if err := c.Require(Everything, ActionAdmin); err != nil {
		return err
	}
	if !b.backups.acquire() {
		return problem.New(problem.Overloaded, "this node is already sending %d backups; try again when one has ended", maxBackups)
	}
	defer b.backups.release()
	ctx, err := c.wait()
	if err != nil {
		return err
	}
	archive := &archiveWriter{to: w}
	err = c.untilRevoked(ctx, func(ctx context.Context) error {
		archive.ctx = ctx
		return b.node.Backup(ctx, archive, c.quickGroupClient().HeldBackSteps)
	})
	if err != nil {
		b.log.Warn("backup failed", "by", c.principal.String(), "sent_bytes", archive.sentBytes, "error", err)
		return err
	}
	b.log.Info("backup sent", "by", c.principal.String(), "bytes", archive.sentBytes)
	return nil
}

// archiveWriter counts an archive's bytes, and passes none on once ctx has ended.
type archiveWriter struct {
	ctx       context.Context
	to        io.Writer
	sentBytes int64
}

func (w *archiveWriter) Write(b []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.to.Write(b)
	w.sentBytes += int64(n)
	return n, err
}
