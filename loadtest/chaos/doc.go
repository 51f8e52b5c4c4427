// Package chaos tries to make Brock break its promises. A run puts the clients of package workload on
// the machines of package rig, injects a seeded schedule of faults, and has package history judge
// what happened. Scenarios show single promises, and mutants show that the judge can convict.
//
// The seed fixes the schedule and the clients' choices, but not the timing of real processes, so a
// repeat is likely, not certain, to meet the same bug.
//
// # A run
//
// Segments are 1 MiB and cleanup runs each second, so rolls, retention and compaction are always under way. About 4% of
// the clients' writes and polls lose their answer, hang up early or arrive up to 2 s late. When the faults end, the
// groups must catch up and the logs are read. Each node's directory is then served alone and read, since the cluster
// would show only one copy. A failure keeps the nodes' logs and data, faults.log and history.json.gz.
//
// # Faults
//
//	kill            kill -9 of one, two or all nodes
//	kill-starting, kill-rolling, kill-rewriting, kill-catching-up
//	                kill -9 during that step; died-rolling and died-rewriting count the hits that the directory confirms
//	power-loss      all nodes die, and their file systems stop unflushed; half of the time some unsynced pages get through
//	restart, pause  SIGTERM, which must end in status 0; SIGSTOP for up to 5 s
//	partition       packets are dropped around a minority, between it and one other node, between all, or one way
//	clock-jump      a node's wall clock is set up to 20 minutes off, and stays so
//	full-disk       the disk is filled to 8 MiB or nothing
//	failing-sync    the device fails every write
//	wipe            a node loses its directory
//	roll-back       a node gets back its directory of some seconds before
//	damage, damage-journal
//	                a file has a byte flipped or is cut short, and every record is then read through that node
//	replace-node    a node joins and another, live or dead, is removed
//
// A quarter of the plain and start-up kills, pauses and power losses strike during a partition. The faults from
// full-disk on strike only while every partition has all its copies.
//
// # Scenarios
//
//	any-node          uses and deletes one topic name 30 times, each step on another node, with no retries
//	failover, failover-1000
//	                  kills leaders under load, with 6 and 1,000 partitions, and times until each has taken a write
//	cut-off-leader    isolates a leader
//	no-majority       leaves each node alone in turn
//	rolling-restart   restarts each node twice under load
//	deleted-key       compacts a tombstone away while a follower is down, then makes that follower lead
//	grow              turns a single node into the first of three, then kills it
//	move              lowers a topic to one copy and removes that copy's node, with a power loss after each step
//	last-survivor     recovers one node of three
//	two-of-five       works on five nodes with two dead, and is refused with three
//	rolled-back       starts a node from an older copy of its directory
//	copied-directory  starts such a copy as a fourth node
//	full-disk         reads, commits, deletes and restarts on a full disk
//	unequal-disks     writes until two disks of three are full, sends more, and frees them by a trim
//	file-limit        writes and replays more segments, beside more long polls, than it may open files for
//	damaged-segment, damaged-tail
//	                  flips a byte or cuts the journal of a lone node, and repairs it
//	healing           flips a byte on a cluster's leader
//	overload          2,000 waiting connections, 100 clients sending 16 MiB bodies, and 200 readers that never read
package chaos
