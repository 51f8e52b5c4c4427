// Package workload is the clients of the simulation and of the fault harness: producers, readers, groups and a
// transactional pipeline, each recording what it did in a history. They speak plain HTTP or Kafka's protocol, because an SDK's own
// retries would hide what each attempt was told. It is not API for other programs.
//
// A new feature adds a file that declares its Workload, and lists that in All.
package workload
