package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// Hosts is the number of machines on a Network.
	Hosts = 6

	httpPort = "8000"
	peerPort = "8001"
	// kafkaPort is where the workloads look.
	kafkaPort = "9092"
)

// Network routes between the hosts, so it can drop their packets silently, as a real one does.
// Clients run on the router and always reach every host.
type Network struct {
	dir string

	mu   sync.Mutex
	cuts int
}

// NewNetwork makes the hosts, numbered from 1. Call it once.
func NewNetwork() (*Network, error) {
	if !Sandboxed() {
		return nil, errors.New("refusing to change a network that the harness did not make")
	}
	dir, err := os.MkdirTemp("", "brock-hosts-")
	if err != nil {
		return nil, err
	}
	n := &Network{dir: dir}
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
		return nil, fmt.Errorf("mount %s: %w", dir, err)
	}
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0); err != nil {
		return nil, err
	}
	for host := 1; host <= Hosts; host++ {
		if err := n.addHost(host); err != nil {
			return nil, err
		}
	}
	return n, run("ip", "link", "set", "lo", "up")
}

func (n *Network) addHost(host int) error {
	namespace := n.namespace(host)
	if err := os.WriteFile(namespace, nil, 0o600); err != nil {
		return err
	}
	port, router := fmt.Sprint("host", host), fmt.Sprintf("10.92.%d.1", host)
	inside := func(command string) []string { return n.on(host, strings.Fields(command)...) }
	for _, argv := range [][]string{
		{"unshare", "--net=" + namespace, "true"},
		{"ip", "link", "add", "name", port, "type", "veth", "peer", "name", "eth0", "netns", namespace},
		{"ip", "address", "add", router + "/24", "dev", port},
		{"ip", "link", "set", port, "up"},
		inside("ip address add " + address(host) + "/24 dev eth0"),
		inside("ip link set lo up"),
		inside("ip link set eth0 up"),
		inside("ip route add default via " + router),
	} {
		if err := run(argv...); err != nil {
			return err
		}
	}
	return nil
}

func address(host int) string { return fmt.Sprintf("10.92.%d.2", host) }

func (n *Network) namespace(host int) string { return filepath.Join(n.dir, fmt.Sprint(host)) }

// on wraps a command to run on a host. nsenter execs it, so the process id stays the command's.
func (n *Network) on(host int, argv ...string) []string {
	return append([]string{"nsenter", "--net=" + n.namespace(host)}, argv...)
}

// Drop loses every packet from one node to another.
func (n *Network) Drop(from, to *Node) error { return n.cut(from, to) }

// DropDialled loses the traffic of the connections that from opens to to. Those that to opens still
// work, so it hears nothing from a node that hears it.
func (n *Network) DropDialled(from, to *Node) error {
	return n.cut(from, to, "ipproto", "tcp", "dport", peerPort)
}

// Isolate cuts node off from each of the others, both ways.
func (n *Network) Isolate(node *Node, others ...*Node) error {
	var err error
	for _, other := range others {
		err = errors.Join(err, n.Drop(node, other), n.Drop(other, node))
	}
	return err
}

func (n *Network) cut(from, to *Node, match ...string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cuts++
	rule := []string{"ip", "rule", "add", "priority", fmt.Sprint(n.cuts), "from", address(from.Host), "to", address(to.Host)}
	return run(append(append(rule, match...), "blackhole")...)
}

// Heal ends every cut.
func (n *Network) Heal() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var err error
	for ; n.cuts > 0; n.cuts-- {
		err = errors.Join(err, run("ip", "rule", "delete", "priority", fmt.Sprint(n.cuts)))
	}
	return err
}

// Close removes the hosts.
func (n *Network) Close() error {
	return errors.Join(unix.Unmount(n.dir, unix.MNT_DETACH), os.Remove(n.dir))
}
