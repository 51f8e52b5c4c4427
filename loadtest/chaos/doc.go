// Package chaos tries to make Brock break its promises. A run puts the clients of package workload on
// the machines of package rig, injects a seeded schedule of faults, and has package history judge
// what happened. Scenarios show single promises, and mutants show that the judge can convict.
//
// The seed fixes the schedule and the clients' choices, but not the timing of real processes, so a
// repeat is likely, not certain, to meet the same bug.
package chaos
