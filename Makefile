# Targets for the clients, releases and load tests are in mk/.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X main.version=$(VERSION)

.PHONY: build run cluster test race generate generate-server

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/brock ./cmd/brock

run: build
	bin/brock serve

cluster: build
	deploy/local-cluster.sh

# Many tests wait on elections and timeouts, so more of them run at once than there are cores.
TEST := go test -p 3 -parallel 4

test:
	$(TEST) ./...

# The race detector makes tests several times slower, so it is kept for the packages whose goroutines share state.
race:
	$(TEST) -race ./broker/... ./clients/go ./cluster ./cluster/peer ./cluster/replica ./engine ./engine/internal/store \
		./groups ./kafka ./queues/push ./server ./server/http1 ./telemetry

generate: generate-server

generate-server:
	go generate ./server/...

include $(wildcard mk/*.mk)
