// Package meta is what a cluster knows about itself: its nodes, topics, tokens and hooks, and where each log's replicas belong.
//
// It owns the metadata's stored form, the changes that lead from one version to the next, the rules for topics, and
// the balancer. It decides and never acts: it has no disk, network or goroutine, and imports nothing else of the cluster.
//
// A Metadata, and everything that it points to, is shared between goroutines and never changed. To change it, work
// out a Change and put that into the metadata log. Every replica of that log then comes to the same next version.
package meta
