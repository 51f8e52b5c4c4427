//go:build !linux

package engine

import "os"

func adviseRandom(string) {}

func allocate(f *os.File, size int64) error { return fill(f, size) }

func nextHole(*os.File, int64) (from, to int64) { return 0, 0 }
