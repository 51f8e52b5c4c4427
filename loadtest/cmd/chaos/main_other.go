//go:build !linux

package main

import "log"

func main() { log.Fatal("the fault harness needs Linux, for loop devices and network namespaces") }
