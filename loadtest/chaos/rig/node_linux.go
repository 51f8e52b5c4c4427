package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/brocklog/brock/loadtest/internal/brockproc"
)

const stopGrace = 45 * time.Second

// Node is one machine and the server on it. Only one goroutine may control it.
type Node struct {
	Host int
	Disk *Disk
	// Binary and FileLimit take effect at the next start. A FileLimit of 0 leaves the limit on open files alone.
	Binary    string
	FileLimit int

	cluster *Cluster
	process *brockproc.Process // nil while the harness keeps it down
}

func (n *Node) String() string { return fmt.Sprint("node", n.Host) }

// URL is where the node serves HTTP.
func (n *Node) URL() string { return "http://" + address(n.Host) + ":" + httpPort }

// DataDir is the node's data directory.
func (n *Node) DataDir() string { return filepath.Join(n.Disk.Dir, "data") }

// LogPath is the file that holds the output of all the node's runs.
func (n *Node) LogPath() string { return filepath.Join(n.cluster.Dir, n.String()+".log") }

func (n *Node) clockPath() string   { return filepath.Join(n.cluster.Dir, n.String()+".clock") }
func (n *Node) peerAddress() string { return address(n.Host) + ":" + peerPort }

// Start starts the server, as a member of the cluster if that has several, and does not wait for it.
func (n *Node) Start() error {
	if peers := n.cluster.peers(); peers != "" {
		return n.start("--peer-listen", n.peerAddress(), "--peers", peers, "--advertise-url", n.URL())
	}
	return n.start()
}

// StartAlone starts the server with no peers, and waits until it is ready.
func (n *Node) StartAlone(ctx context.Context) error {
	if err := n.start(); err != nil {
		return err
	}
	return n.WaitReady(ctx)
}

func (n *Node) start(flags ...string) (err error) {
	if n.process != nil {
		return fmt.Errorf("%s is already started", n)
	}
	argv := slices.Concat([]string{
		n.Binary, "serve", "--data-dir", n.DataDir(), "--listen", address(n.Host) + ":" + httpPort, "--no-auth",
	}, n.cluster.Flags, flags)
	if n.FileLimit > 0 {
		argv = append([]string{"prlimit", fmt.Sprint("--nofile=", n.FileLimit)}, argv...)
	}
	// Unlike a flag, the variable means nothing to a release that has no Kafka listener.
	env := []string{clockVariable + "=" + n.clockPath(), "BROCK_KAFKA_LISTEN=" + address(n.Host) + ":" + kafkaPort}
	if len(flags) > 0 {
		env = append(env, "BROCK_CLUSTER_SECRET=the secret of a throwaway test cluster")
	}
	n.process, err = brockproc.Start(n.LogPath(), n.cluster.Network.on(n.Host, argv...), env...)
	return err
}

// WaitReady waits up to a minute for the node to serve.
func (n *Node) WaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return n.process.WaitReady(ctx, n.URL())
}

// Process is nil unless the node was started.
func (n *Node) Process() *brockproc.Process { return n.process }

// Exited returns an error if the server has ended without being told to.
func (n *Node) Exited() error {
	if n.process == nil {
		return nil
	}
	select {
	case <-n.process.Done():
		return errors.Join(fmt.Errorf("%s exited by itself; see %s", n, n.LogPath()), n.process.Wait())
	default:
		return nil
	}
}

// Kill is kill -9 for all the nodes at once. It tells Config.OnCrash of any that had already ended.
func Kill(nodes ...*Node) {
	for _, n := range nodes {
		if err := n.Exited(); err != nil {
			n.cluster.OnCrash(err)
		}
	}
	Reap(nodes...)
}

// Reap is Kill for nodes that had a right to exit.
func Reap(nodes ...*Node) {
	for _, n := range nodes {
		n.Signal(syscall.SIGKILL)
	}
	for _, n := range nodes {
		if n.process != nil {
			_ = n.process.Wait() // the status is the kill's
			n.process = nil
		}
	}
}

// Autopsy is Kill, but first has each node write its goroutines' stacks to its log.
func Autopsy(nodes ...*Node) {
	for _, n := range nodes {
		if n.process == nil || n.Exited() != nil {
			Kill(n)
			continue
		}
		n.Signal(syscall.SIGQUIT)
		select {
		case <-n.process.Done():
		case <-time.After(5 * time.Second):
		}
		Reap(n)
	}
}

// Stop is SIGTERM. It fails unless the server exits cleanly.
func (n *Node) Stop() error {
	process := n.process
	if n.process = nil; process == nil {
		return nil
	}
	if err := process.Stop(stopGrace); err != nil {
		return fmt.Errorf("stop %s: %w; see %s", n, err, n.LogPath())
	}
	return nil
}

// Signal does nothing to a node that is down.
func (n *Node) Signal(signal syscall.Signal) {
	if n.process != nil {
		n.process.Signal(signal)
	}
}

// Wipe removes the data of a node that is down.
func (n *Node) Wipe() error { return os.RemoveAll(n.DataDir()) }

// Offline runs a brock command on the data of a node that is down, and returns its output.
func (n *Node) Offline(args ...string) (string, error) {
	argv := slices.Concat([]string{n.Binary}, args, []string{"--data-dir", n.DataDir()})
	output, err := brockproc.Command(argv).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("brock %v on %s: %w: %s", args, n, err, output)
	}
	return string(output), err
}

func (n *Node) savedPath(suffix string) string {
	return filepath.Join(n.cluster.Dir, n.String()+suffix)
}

// SaveData copies the node's data beside its log, where it outlives the disk.
func (n *Node) SaveData(suffix string) error { return replaceDir(n.savedPath(suffix), n.DataDir()) }

// RestoreData replaces the data of a node that is down by what owner has saved.
func (n *Node) RestoreData(owner *Node, suffix string) error {
	if err := replaceDir(n.DataDir(), owner.savedPath(suffix)); err != nil {
		return err
	}
	return run("sync", "--file-system", n.DataDir()) // a power loss may follow
}

func replaceDir(dir, source string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return run("cp", "-a", "--sparse=always", source, dir)
}
