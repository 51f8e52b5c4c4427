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
test:
	go test -parallel 4 ./...

race:
	go test -parallel 4 -race ./...

generate: generate-server

generate-server:
	go generate ./server/...

include $(wildcard mk/*.mk)
