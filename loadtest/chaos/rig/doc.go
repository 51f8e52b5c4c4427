// Package rig runs real brock processes on machines that can be broken: each node has a network
// namespace and an ext4 file system on a loop device. All of it lives in namespaces of the harness's
// own, which have no route to the outside and vanish when it exits. It needs root on Linux.
package rig
