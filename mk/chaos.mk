# The fault harness needs root on Linux. docs/guarantees.md describes it.
# CHAOS_FLAGS takes its flags, such as -seed 7 or -nodes 1.
CHAOS := bin/chaos
RELEASED_BINARY = bin/brock-$(shell cat .ci/released)
FUZZ_TIME ?= 20s

.PHONY: chaos chaos-build chaos-long chaos-scenarios chaos-mutants chaos-upgrade fuzz

chaos-build:
	cd loadtest && go build -o ../$(CHAOS) ./cmd/chaos

chaos: chaos-build
	$(CHAOS) $(CHAOS_FLAGS) run

chaos-long: chaos-build
	$(CHAOS) -duration 30m -kills 200 -power-losses 50 $(CHAOS_FLAGS) run

chaos-scenarios: chaos-build
	$(CHAOS) -timed $(CHAOS_FLAGS) scenarios

chaos-mutants: chaos-build
	$(CHAOS) $(CHAOS_FLAGS) mutants

chaos-upgrade: chaos-build $(RELEASED_BINARY)
	$(CHAOS) $(CHAOS_FLAGS) upgrade $(RELEASED_BINARY)

$(RELEASED_BINARY):
	set -e; source=$$(mktemp -d); trap 'rm -rf "$$source"' EXIT; \
		git archive -o "$$source/tree.tar" "$$(cat .ci/released)"; cd "$$source"; tar -xf tree.tar; \
		CGO_ENABLED=0 go build -trimpath -buildvcs=false -o "$(CURDIR)/$@" ./cmd/brock

# go test takes one fuzz target at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) $$package; \
		done; \
	done
