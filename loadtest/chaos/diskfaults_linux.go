package chaos

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
)

func (r *run) losePower() error {
	// From surviving pages a mutant can tell its own loss, and it then refuses the reads that would prove it.
	partly := r.random.IntN(2) == 0 && !r.mutant
	r.rest(0, time.Second)
	r.note("power loss (some unsynced pages survive: %t)", partly)
	r.powerLosses++
	return r.cutPower(partly)
}

// cutPower takes every node at once. The processes are killed first, so none can see its disk fail,
// but the disks do not wait for a sync that is under way. If partly, some unsynced pages survive.
func (b *bed) cutPower(partly bool) (err error) {
	nodes := b.Nodes()
	for _, n := range nodes {
		if n.Exited() != nil {
			rig.Kill(n)
		}
	}
	for _, n := range nodes {
		n.Signal(syscall.SIGKILL)
	}
	for _, n := range nodes {
		if partly {
			n.WriteBackSome(b.forkRandom())
		}
		err = errors.Join(err, n.Disk.CutPower())
	}
	rig.Reap(nodes...)
	for _, n := range nodes {
		err = errors.Join(err, n.Disk.Remount())
	}
	return err
}

// belowFloor is free space that is under the server's floor, but not none.
const belowFloor = 8 << 20

// fillDisk requires the node to live below its floor. When another program takes the very last block,
// a write to a mapped file may kill it, and it must start again on that disk.
func (r *run) fillDisk() error {
	n, leave := r.victim(), pick(r.random, []int64{0, belowFloor})
	r.note("fill the disk of %s, leaving %d bytes", n, leave)
	if err := n.Disk.Fill(leave); err != nil {
		return err
	}
	r.rest(2*time.Second, 4*time.Second)
	if leave == 0 {
		r.note("restart %s on its full disk (%v)", n, n.Exited())
		rig.Reap(n)
		if err := r.StartAll(r.ctx); err != nil {
			return err
		}
		r.rest(0, time.Second)
	}
	return n.Disk.Free()
}

// failSyncs requires the node to give up: after a failed sync it cannot know what its disk holds.
func (r *run) failSyncs() error {
	n := r.victim()
	r.note("the disk of %s fails every write", n)
	if err := n.Disk.Break(); err != nil {
		return err
	}
	select {
	case <-n.Process().Done():
		if n.Process().Wait() == nil {
			return fmt.Errorf("%s exited with status 0 after a failed sync", n)
		}
	case <-time.After(45 * time.Second):
		return fmt.Errorf("%s still runs 45 s after its syncs began to fail", n)
	}
	rig.Reap(n)
	return errors.Join(n.Disk.CutPower(), n.Disk.Remount())
}

// killDuring kills a node as soon as it is seen in some step of its storage engine, and counts the
// times that the directory shows it to have died there.
func (r *run) killDuring(step string, underWay func(*rig.Node) bool) error {
	n := r.victim()
	for deadline := time.Now().Add(15 * time.Second); !underWay(n) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	if r.kill(n); underWay(n) {
		r.rounds["died-"+step]++
	}
	return nil
}
