package cluster

import "context"

// GroupServices returns the service of each group log that has a replica on this node now.
func (n *Node) GroupServices() []Service {
	var services []Service
	for slot := range GroupLogs {
		r := n.replicas.best(groupLogName(slot))
		if r != nil && r.group != nil {
			services = append(services, r.group.service)
		}
	}
	return services
}

// CheckReachable returns the error that a write to the partitions is sure to meet, as far as this node can tell.
// It asks nobody unless a partition lacks a majority of its nodes, and then waits only as long as a produce would.
func (n *Node) CheckReachable(ctx context.Context, partitions []Partition) error {
	var doubtful []Partition
	for _, p := range partitions {
		r := n.replicas.best(p.log())
		if r != nil && r.condition == frozen {
			return n.errFrozen(p.log())
		}
		if err := n.CheckAppend(p); err != nil {
			return err
		}
		if !n.majorityIsUp(p.log()) {
			doubtful = append(doubtful, p)
		}
	}
	for _, bounds := range n.Bounds(ctx, doubtful) {
		if bounds.Err != nil {
			return bounds.Err
		}
	}
	return nil
}

func (n *Node) majorityIsUp(log LogName) bool {
	if n.transport == nil {
		return true
	}
	placement, _ := n.Metadata().placement(log)
	up := 0
	for _, id := range placement.Replicas {
		if n.peers.up(id.node()) {
			up++
		}
	}
	return up >= majorityOf(len(placement.Replicas))
}
