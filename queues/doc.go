// Package queues hands out a topic's records one by one, with leases, retries, delays and dead letters.
package queues
