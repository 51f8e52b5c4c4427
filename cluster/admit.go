package cluster

import (
	"fmt"
	"maps"
)

// admit lets the node speak to its peers and serve requests, once their answers show nothing against its directory.
// A peer that does not answer in time cannot object here, but its heartbeats still do.
func (e *enrolment) admit(answers hellos, silence error) error {
	if e.self() != 0 {
		if err := e.checkDirectory(answers, silence); err != nil {
			return err
		}
	}
	e.link.admitted.Store(true)
	e.host.Announce()
	return nil
}

func (e *enrolment) checkDirectory(answers hellos, silence error) error {
	if err := e.checkNotACopy(answers); err != nil {
		return err
	}
	othersAnswered, rolledBack := false, false
	for _, h := range answers {
		othersAnswered = othersAnswered || !e.isOwn(h)
		rolledBack = rolledBack || e.link.rolledBack(h.Remembered)
	}
	// A lone node needs no majority, so only this keeps it from taking writes among another cluster's peers.
	members := e.Metadata().Members
	neverHadPeers := len(members) == 1 && members[0].Address == ""
	if neverHadPeers && silence != nil && !othersAnswered {
		return fmt.Errorf("a single node serves beside new peers only once one of them answers: %w", silence)
	}
	if rolledBack {
		return e.host.RenewReplicasIf(e.ctx, func() bool { return true })
	}
	return nil
}

// checkNotACopy refuses a directory whose node is running elsewhere. It also asks wherever the peers hear that node.
func (e *enrolment) checkNotACopy(answers hellos) error {
	var elsewhere []string
	for _, h := range answers {
		if _, asked := answers[h.HeardAt]; h.HeardAt != "" && !asked {
			elsewhere = append(elsewhere, h.HeardAt)
		}
	}
	all, _ := e.greet(elsewhere)
	maps.Copy(all, answers)
	id := e.dir.Identity()
	for address, h := range all {
		if h.Cluster == id.Cluster && h.Node == id.Node && !e.isOwn(h) {
			return fmt.Errorf("%s is a copy of the directory of node %d, which is running at %s: %w", e.cfg.DataDir, id.Node, address, errDuplicateNode)
		}
	}
	return nil
}
