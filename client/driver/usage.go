package driver

import "time"

// Usage is what a run has used up to one moment. A rate takes two of them.
type Usage struct {
	Counters
	// Processes has each live process on its own, by pid, if the driver can tell.
	Processes map[int]Counters
}

// Counters are the CPU time used so far, and the bytes of memory in use now.
type Counters struct {
	User, System time.Duration
	RSS, Swap    uint64
	// Charged is all that a memory cgroup counts, and Cache its files' part. Both are 0 without one.
	Charged, Cache uint64
}
