// Package compat runs other people's Kafka clients, unchanged, against the brock binary on one node and on three.
// It is a module of its own, so that Brock does not depend on them. .ci/steps/55-kafka-clients installs what it needs.
package compat
