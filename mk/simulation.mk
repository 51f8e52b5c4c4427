# docs/guarantees.md describes the simulation. `make test` plays its scenarios and a few random runs.
RUNS ?= 200
SEED ?= 1

.PHONY: simulation simulation-mutants

# One processor wastes the least, since a simulation does one thing at a time. Use SEED to run several side by side.
simulation:
	go test ./simulation -v -count=1 -cpu 1 -timeout 0 -run TestRandomFaults -runs $(RUNS) -seed $(SEED)

simulation-mutants:
	go test ./simulation -v -count=1 -run TestMutants -mutants
