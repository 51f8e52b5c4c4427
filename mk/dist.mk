# Release files: a static binary for each platform, the npm tarball and the Python wheel.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# The wheel needs a Python with the build and setuptools modules.
PYTHON ?= python3

.PHONY: dist dist-binaries dist-npm dist-wheel

dist: dist-binaries dist-npm dist-wheel
	cd dist && shasum -a 256 brock* > SHA256SUMS

dist-binaries:
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags '$(LDFLAGS)' -o dist/brock-$$os-$$arch ./cmd/brock; \
	done

dist-npm: clients/typescript/node_modules
	mkdir -p dist && rm -rf clients/typescript/dist
	cd clients/typescript && npm pack --silent --pack-destination ../../dist

dist-wheel:
	rm -rf clients/python/build
	$(PYTHON) -m build --wheel --no-isolation --outdir dist clients/python
