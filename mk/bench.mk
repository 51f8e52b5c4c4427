# docs/performance.md describes these targets.
K6 ?= k6
# Set here so that only the command line, never a stray variable in the environment, can aim load at a server.
URL :=

.PHONY: bench loadtest

# ARGS='-list' names the scenarios; ARGS='-only batch,replay -rounds 5' repeats some.
bench: build
	cd loadtest && go run ./cmd/bench $(ARGS)

# SCRIPTS='smoke group' picks scripts; URL=http://host:7092 uses a running server.
loadtest: $(if $(URL),,build)
	cd loadtest && go run ./cmd/k6run -k6 '$(K6)' -url '$(URL)' $(SCRIPTS)
