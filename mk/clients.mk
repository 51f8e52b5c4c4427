# These need Go and Node. test-clients runs the shared scenario (clients/scenario/doc.go) through the TypeScript, Python and
# asyncio SDKs, and needs Python with aiohttp, fastapi and uvicorn too. check-generated fails if `make generate` changes a file.
.PHONY: generate-clients check-generated test-clients

generate: generate-clients

generate-clients: clients/typescript/node_modules
	go generate ./clients/...
	cd clients/typescript && npm run --silent generate

clients/typescript/node_modules: clients/typescript/package-lock.json
	cd clients/typescript && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

GENERATED := server/api/api.gen.go clients/go/internal/api/api.gen.go clients/go/models.gen.go \
	clients/typescript/src/schema.gen.ts clients/python/src/brock/models_gen.py clients/python/src/brock/operations_gen.py \
	clients/python/src/brock/aio/operations_gen.py

check-generated:
	@before=$$(cksum $(GENERATED)) && $(MAKE) --no-print-directory generate && \
	if cksum $(GENERATED) | grep -vxF "$$before"; then echo 'These files were stale. Commit them as they are now.' >&2; exit 1; fi

test-clients: build clients/typescript/node_modules
	cd clients/typescript && npm run --silent build
	BROCK_TEST_BINARY=$(CURDIR)/bin/brock BROCK_SDKS=typescript,python,asyncio go test -count=1 -parallel 8 ./clients/scenario
