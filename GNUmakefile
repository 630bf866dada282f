PREFIX   ?= /usr/local
REVISION := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null || echo unknown)
LDFLAGS  := -s -w -X github.com/drover-sched/drover/internal/version.Revision=$(REVISION)

export CGO_ENABLED := 0
# Property tests try the same cases in every run. Set another seed, or 0 for a random one, to try others.
export RAPID_SEED ?= 1

# See docs/releasing.md for these, and for RELEASE_KEY, CHANNEL and CHANNEL_DIR.
VERSION   ?= $(shell sed -n 's/^.Drover = "\(.*\)"$$/\1/p' internal/version/version.go)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST      ?= dist
release_tool = go build -C scripts/release -trimpath -buildvcs=false -o ../../bin/release . && bin/release $@ \
	-version "$(VERSION)" -key "$(RELEASE_KEY)" -dist "$(DIST)" -platforms "$(PLATFORMS)" -channel "$(CHANNEL)" -channel-dir "$(CHANNEL_DIR)"

.PHONY: dev bench demo docs test compat sim replay chaos fuzz upstream-repro lint install release publish promote withdraw help race

dev: ## Build bin/nomad
	go build -trimpath -buildvcs=false -ldflags "$(LDFLAGS)" -o bin/nomad .

demo: dev ## Run an example job on a temporary agent
	scripts/demo

# Go's test cache cannot see that e2e depends on the binary's sources.
test: ## Run all tests
	go test -count=1 -timeout 30m ./...
	go test -C scripts/release ./...

race: ## Run all tests, and the binary that they drive, under the race detector. It needs a C compiler
	CGO_ENABLED=1 go build -race -trimpath -buildvcs=false -o bin/nomad-race .
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 NOMAD_E2E_BIN="$(CURDIR)/bin/nomad-race" go test -race -p 1 -count=1 -timeout 2h ./...

upstream-repro: ## Show the four faults on NOMAD_STOCK_BIN and on Drover, side by side
	@test -x "$(NOMAD_STOCK_BIN)" || { echo "Set NOMAD_STOCK_BIN to a Nomad 1.11 binary." >&2; exit 1; }
	cd e2e/upstream && NOMAD_STOCK_BIN="$(abspath $(NOMAD_STOCK_BIN))" go test

docs: ## Rewrite the tables of docs/compatibility.md
	go test ./command ./command/agent/config ./internal/httpapi ./internal/model -run TestTheCompatibilityPage -update

bench: dev ## Measure a server under a simulated fleet, with the flags in BENCH
	go build -buildvcs=false -o bin/bench ./bench
	bin/bench $(BENCH)

SEED      ?= 1
HISTORIES ?= 100000
FUZZTIME  ?= 5m
DURATION  ?= 1m

sim: ## Simulate HISTORIES histories of faults, from SEED on
	go test -count=1 -timeout 0 -v ./sim -run TestHistories -first $(SEED) -histories $(HISTORIES)

replay: ## Run the history of one SEED again, with the agents' logs
	go test -count=1 ./sim -run TestHistories -first $(SEED) -histories 1 -tries 50 -agents

chaos: dev ## Run a real cluster through faults for DURATION, as SEED decides. It needs root
	CI=1 CHAOS_DURATION=$(DURATION) CHAOS_SEED=$(SEED) NOMAD_E2E_BIN="$(CURDIR)/bin/nomad" go test -count=1 -timeout 0 -v ./e2e/chaos -run '^TestChaos$$'

fuzz: ## Fuzz each parser and decoder for FUZZTIME
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' . | sort | while IFS=': ' read -r file _ name; do \
		go test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS) </dev/null || exit; \
	done

compat: dev ## Compare with the Nomad that NOMAD_STOCK_BIN names
	@test -n "$(NOMAD_STOCK_BIN)" || { echo "Set NOMAD_STOCK_BIN to the path of Nomad 1.11.3" >&2; exit 1; }
	CI=1 COMPAT=1 NOMAD_E2E_BIN="$(CURDIR)/bin/nomad" COMPAT_RECORDINGS="$(abspath $(RECORDINGS))" go test -count=1 -timeout 30m ./e2e/compat

lint: ## Run golangci-lint 2.12 and go vet
	golangci-lint run ./...
	go vet ./...
	cd scripts/release && golangci-lint run ./... && go vet ./...

install: dev ## Copy the binary to PREFIX/bin (default /usr/local/bin)
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/nomad "$(DESTDIR)$(PREFIX)/bin/nomad"

release: ## Build signed archives and packages in dist/VERSION
	$(release_tool)

publish: ## Add that release to CHANNEL_DIR, with CHANNEL=stable or candidate
	$(release_tool)

promote: ## Make a published release stable
	$(release_tool)

withdraw: ## Offer a published release to nobody
	$(release_tool)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
