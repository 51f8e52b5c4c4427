//go:build !linux

package store

import "os"

func adviseRandom(string) {}

func nextHole(*os.File, int64) (from, to int64) { return 0, 0 }
