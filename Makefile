# demo, build, install, quick and test need only Go, make and a C compiler.
# test-kafka also needs Java 17, Maven and kcat, and test-versions, bench and chaos the first two; lint
# needs promtool and Docker Compose, but no Docker engine; demo-compose needs
# the engine, and test-upgrade git and its history.

GO ?= go
# Further flags for go test, such as TESTFLAGS='-v -count=3'.
TESTFLAGS ?=

# librdkafka and the race detector both need cgo.
export CGO_ENABLED := 1
# The race detector would otherwise sleep for a second at the end of each package.
export GORACE ?= atexit_sleep_ms=0

# The linter is built into a cache, which keeps its modules out of go.mod.
GOLANGCI_LINT_VERSION := v2.15.0
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dualkafka
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

COMPOSE ?= $(shell docker compose version >/dev/null 2>&1 && echo docker compose || command -v docker-compose)

# The pattern for -run that picks the tests of some files.
tests-of = '^($(shell sed -nE 's/^func (Test[A-Za-z0-9_]*).*/\1/p' $(1) </dev/null | paste -sd'|' -))$$'

# A build tag adds tests to a package but cannot leave the others out, so the
# tests that need Apache Kafka are picked by name from the files that carry it.
KAFKA_FILES = $(shell grep -rlE '^//go:build (.*[ (])?kafka([ )]|$$)' --include='*_test.go' . | xargs grep -l '^func Test')

# Vetting is left to make lint. Here it would read every dependency's source again.
TEST = $(GO) test -vet=off

# An example with dependencies of its own is a module, which keeps them out of go.mod.
EXAMPLES := $(dir $(wildcard examples/*/go.mod))
in-examples = for dir in $(EXAMPLES); do (cd $$dir && $(1)) || exit; done

.PHONY: build install demo demo-compose quick test test-examples test-disk kafka-cache test-kafka test-clients test-versions test-upgrade sim sim-mutants chaos fuzz bench bench-fixed api tidy lint lint-go lint-examples lint-compose lint-alerts

# For dualctl version. A copy of the source that lies in some other repository has no commit.
COMMIT ?= $(if $(wildcard .git),$(shell git describe --always --dirty --abbrev=40 --exclude='*'))

build:
	$(GO) build -ldflags '-X main.commit=$(COMMIT)' -o bin/dualctl ./cmd/dualctl

install:
	$(GO) install -ldflags '-X main.commit=$(COMMIT)' ./cmd/dualctl

demo:
	$(GO) run ./cmd/dualctl demo

demo-compose:
	$(GO) run ./cmd/dualctl demo --compose

# For the edit loop: the cores and what is under them, the layout, a few seeds, and the writer's and the consumer's basics.
QUICK_FILES = dualwrite/outage_test.go dualwrite/strategy_test.go merge/consumer_test.go merge/resume_test.go
quick:
	$(TEST) $(TESTFLAGS) $(foreach dir,write read codec base,./internal/$(dir)/...) ./internal/cli/gateway/*/ ./sequencer/... ./internal/suites/layout ./internal/suites/sim
	$(TEST) -run $(call tests-of,$(QUICK_FILES)) $(TESTFLAGS) ./dualwrite ./merge

# Some tests type-check against the compiled packages, and should not spend their own time on building them.
# The slowest packages come first, so that none of them runs alone at the end.
test:
	$(GO) build ./...
	$(TEST) -race -timeout 20m $(TESTFLAGS) ./merge ./dualwrite ./cmd/dualctl ./fallback ./...
	$(MAKE) -j2 test-examples test-disk

test-examples:
	$(call in-examples,$(TEST) -race $(TESTFLAGS) ./...)

# Under the race detector only a sample of the operations is made to fail.
test-disk:
	$(TEST) -run IOError $(TESTFLAGS) ./internal/store/backlog

# See docs/testing.md. For other seeds: make sim SIM_SEED=10001 SIM_SEEDS=100000.
SIM_SEED ?= 1
SIM_SEEDS ?= 10000
sim:
	cd internal/suites/sim && $(GO) test -timeout 0 -run TestSeeds -seed $(SIM_SEED) -seeds $(SIM_SEEDS)

sim-mutants:
	cd internal/suites/sim && $(GO) test -timeout 1h -v -run PlantedBug -mutants

# See docs/testing.md. Seed 0 draws one. There is no race detector, whose memory would hide the processes' own.
CHAOS_SEED ?= 0
CHAOS_TIME ?= 20m
chaos:
	cd internal/suites/chaos && $(GO) test -tags kafka -timeout 0 -v -run TestChaos -seed $(CHAOS_SEED) -time $(CHAOS_TIME) $(TESTFLAGS)

kafka-cache:
	$(GO) run ./internal/testkit/kafkatest/prepare

# Each package starts its own brokers, and keeps about one core busy, so two run at a time, the slowest first.
# Those in which something has only seconds to answer get the machine to themselves.
KAFKA_SLOW = ./internal/suites/clients/ ./internal/suites/group/ ./internal/suites/e2e/ ./internal/suites/recovery/
KAFKA_ALONE = ./internal/suites/chaos/ ./internal/suites/secured/
test-on-kafka = $(TEST) -race -tags kafka -count=1 -timeout 25m -run $(call tests-of,$(KAFKA_FILES)) $(TESTFLAGS)
test-kafka: kafka-cache
	$(if $(KAFKA_FILES),,$(error no test carries the build tag kafka))
	$(test-on-kafka) -p 2 $(KAFKA_SLOW) $(filter-out $(KAFKA_SLOW) $(KAFKA_ALONE),$(sort $(dir $(KAFKA_FILES))))
	$(test-on-kafka) -p 1 $(KAFKA_ALONE)

# The gateway with every client of docs/gateway.md. It also needs Python with pip, and Node with npm.
test-clients: kafka-cache
	$(TEST) -tags kafka -count=1 -timeout 25m $(TESTFLAGS) ./internal/suites/clients -clients java,kcat,franz-go,python,sarama,kafkajs

# See docs/connecting.md. Each of VERSIONS runs beside the Kafka of docker-compose.yml.
VERSIONS ?= 3.6.2 2.4.1
test-versions:
	$(GO) test -tags versions -count=1 -timeout 25m $(TESTFLAGS) ./internal/suites/compat -args -versions '$(VERSIONS)'

# See docs/testing.md. It builds the last release, and fails without git's history.
test-upgrade:
	$(GO) test -tags upgrade -count=1 -parallel 5 $(TESTFLAGS) ./internal/suites/compat

FUZZTIME ?= 30s
fuzz:
	grep -rE '^func Fuzz' --include='*_test.go' . | sed -E 's|(.*)/[^/]*:func ([A-Za-z]*).*|\1 \2|' | \
		while read -r dir name; do $(GO) test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) $$dir || exit; done

# On Apache Kafka and then on embedded brokers: the table speed at each load, and once the tables that have their own.
# For less: make bench BROKERS=kafka SIZES=200 PARTITIONS=6 ROWS=write,merge, or make bench-fixed ROWS=resume.
BROKERS ?= kafka embedded
SIZES ?= 200 10240
PARTITIONS ?= 6 200
ROUNDS ?= 5
ROWS ?=
FIXED = wide,scale,gateway
bench-kafka = $(GO) test -tags kafka -run '^$$' -bench OnApacheKafka -benchtime 1x -timeout 2h ./internal/cli/bench -args
bench-embedded = bin/dualctl bench
bench: build
	$(foreach brokers,$(BROKERS),$(foreach size,$(SIZES),$(foreach partitions,$(PARTITIONS),\
		echo "== $(brokers)" && $(bench-$(brokers)) --size $(size) --partitions $(partitions) --rounds $(ROUNDS) --rows '$(or $(ROWS),speed)' &&))) true
	$(if $(ROWS),,$(MAKE) bench-fixed)

bench-fixed: build
	$(foreach brokers,$(BROKERS),echo "== $(brokers)" && $(bench-$(brokers)) --rounds $(ROUNDS) --rows '$(or $(ROWS),$(FIXED))' &&) true

# Adds what is new to the records in api/. See CONTRIBUTING.md.
api:
	$(GO) test -count=1 -run 'AsRecorded$$' $(sort $(dir $(shell grep -rl 'contract.Check' --include='*_test.go' .))) -update

# The examples build only while their versions keep up with those of go.mod.
tidy:
	$(GO) mod tidy
	$(call in-examples,$(GO) mod tidy)

lint: lint-go lint-examples lint-compose lint-alerts

# The linter includes go vet.
lint-go: $(GOLANGCI_LINT)
	$(GO) build ./...
	$(GOLANGCI_LINT) run

lint-examples: $(GOLANGCI_LINT)
	$(call in-examples,$(GOLANGCI_LINT) run)

lint-compose:
	$(or $(COMPOSE),$(error checking docker-compose.yml needs "docker compose" or docker-compose; make lint-go does without)) -f docker-compose.yml config --quiet

lint-alerts:
	promtool check rules metrics/alerts.yml
	promtool test rules metrics/testdata/alerts_test.yml

$(GOLANGCI_LINT):
	GOBIN=$(@D) $(GO) install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
