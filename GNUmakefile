PREFIX   ?= /usr/local
REVISION := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null || echo unknown)
LDFLAGS  := -s -w -X github.com/drover-sched/drover/internal/version.Revision=$(REVISION)

export CGO_ENABLED := 0
# Property tests try the same cases in every run. Set another seed, or 0 for a random one, to try others.
export RAPID_SEED ?= 1

.PHONY: dev demo test lint install help

dev: ## Build bin/nomad
	go build -trimpath -buildvcs=false -ldflags "$(LDFLAGS)" -o bin/nomad .

demo: dev ## Run an example job on a temporary agent
	scripts/demo

# Go's test cache cannot see that e2e depends on the binary's sources.
test: ## Run all tests
	go test -count=1 ./...

lint: ## Run golangci-lint 2.12 and go vet
	golangci-lint run ./...
	go vet ./...

install: dev ## Copy the binary to PREFIX/bin (default /usr/local/bin)
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/nomad "$(DESTDIR)$(PREFIX)/bin/nomad"

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  %-8s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
