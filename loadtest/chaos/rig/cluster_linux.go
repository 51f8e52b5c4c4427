package rig

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Config describes a Cluster.
type Config struct {
	Network *Network
	Binary  string
	Dir     string   // for logs and mount points
	Flags   []string // added to brock serve
	OnCrash func(error)
}

// Cluster is the set of nodes that belong together. One goroutine changes it; any may list it.
type Cluster struct {
	Config

	mu       sync.Mutex
	nodes    []*Node
	lastHost int
}

// Start starts size empty nodes and waits for them. Close the cluster even if that fails.
func (c *Cluster) Start(ctx context.Context, size int) error {
	for range size {
		if _, err := c.Add(); err != nil {
			return err
		}
	}
	return c.StartAll(ctx)
}

// StartAll starts the nodes that are down, and waits until all are ready.
func (c *Cluster) StartAll(ctx context.Context) error {
	for _, n := range c.Nodes() {
		if n.process == nil {
			if err := n.Start(); err != nil {
				return err
			}
		}
	}
	for _, n := range c.Nodes() {
		if err := n.WaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Add makes a node with an empty disk, on the next free host, and does not start it.
func (c *Cluster) Add() (*Node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for range Hosts {
		c.lastHost = c.lastHost%Hosts + 1
		if slices.ContainsFunc(c.nodes, func(n *Node) bool { return n.Host == c.lastHost }) {
			continue
		}
		n := &Node{Host: c.lastHost, Binary: c.Binary, cluster: c}
		var err error
		if n.Disk, err = newDisk(filepath.Join(c.Dir, n.String()+".disk")); err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, n)
		return n, nil
	}
	return nil, errors.New("every host is taken")
}

// Discard kills a node and destroys its disk.
func (c *Cluster) Discard(n *Node) error {
	c.mu.Lock()
	c.nodes = slices.DeleteFunc(c.nodes, func(other *Node) bool { return other == n })
	c.mu.Unlock()
	Reap(n)
	return errors.Join(n.Disk.close(), os.RemoveAll(n.clockPath()))
}

// Nodes lists the members, running or not, but for any that are excepted.
func (c *Cluster) Nodes(except ...*Node) []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *Node) bool { return slices.Contains(except, n) })
}

// URLs lists the addresses of Nodes.
func (c *Cluster) URLs(except ...*Node) []string {
	var urls []string
	for _, n := range c.Nodes(except...) {
		urls = append(urls, n.URL())
	}
	return urls
}

func (c *Cluster) peers() string {
	var addresses []string
	for _, n := range c.Nodes() {
		addresses = append(addresses, n.peerAddress())
	}
	if len(addresses) == 1 {
		return ""
	}
	return strings.Join(addresses, ",")
}

// Close discards every node and heals the network.
func (c *Cluster) Close() error {
	Reap(c.Nodes()...)
	err := c.Network.Heal()
	for _, n := range c.Nodes() {
		err = errors.Join(err, c.Discard(n))
	}
	return err
}
