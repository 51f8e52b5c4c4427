// Package skew says how unevenly a topic's records lie over its partitions, and why.
// It only reads, through a Source, and is not an API for other programs.
package skew
