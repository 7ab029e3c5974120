# A target needs only Go and make, unless its comment says more. Programs come from PATH or micromamba
# where they can, and are otherwise built from the modules pinned in test/tools.

BIN := $(CURDIR)/bin
export PATH := $(BIN):$(PATH)

# Tools run rarely, so they are built for the shortest compile.
BUILD_TOOL = CGO_ENABLED=0 go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w'
CRDS := charts/neaptide/files/crds
GENERATED := $(CRDS) docs/reference kustomize proto rollout/api schemas

# PARALLEL is how many end-to-end tests run at once, with a long one as half. This many keep two cores
# busy; more would make Temporal time out. RUN selects some of them, and PACKAGES some unit tests.
PARALLEL ?= 12
RUN ?= .
PACKAGES ?= ./...
# RACE=-race runs the tests, and Neaptide in them, under the race detector. That needs a C compiler. On two cores, also set PARALLEL=8.
RACE ?=
E2E = go test $(RACE) -tags e2e -count 1 -timeout 40m
# The suite chooses the order in which its tests begin, so go test must hold none back.
SUITE = ./test/e2e -parallel 1000 -at-once=$(PARALLEL) -target=$@
PREPARE := go run ./test/cluster/cmd/prepare

.PHONY: build demo tutorial test test-unit test-e2e test-rig test-memory test-node test-sdks test-docs test-upgrade test-packaging test-servers test-old-keda soak sim sim-explore sim-mutate fuzz bench bench-scale bench-queues bench-tenants programs lint generate check-generated

# kubectl's flags bring in Kustomize. With cgo, its support for plugins would keep all unused code, and cost 15 MiB of memory.
build:
	go build -tags kustomize_disable_go_plugin_support -o $(BIN)/ ./server/cmd/neaptide

# At the default of 100, the compiler and the tests spend a fifth of their time on garbage.
demo tutorial test-unit test-e2e sim sim-explore sim-mutate lint: export GOGC ?= 400

demo:
	@echo "Compiling the demo. The first run also builds KEDA: see the README for how long that takes."
	@$(PREPARE)
	@go run ./test/demo $(ARGS)

# This needs micromamba.
tutorial:
	@$(PREPARE) tutorial
	@go run ./test/manual

test: test-unit test-e2e

test-unit:
	go test $(RACE) -timeout 30m $(PACKAGES)

test-e2e: programs
	$(E2E) -run '$(RUN)' $(SUITE)

# This checks the local cluster, and the simulation's models, against the real programs.
test-rig: programs
	$(E2E) -run '$(RUN)' ./test/cluster -parallel $(PARALLEL)
	$(E2E) -run '^TestContract$$/$(RUN)' $(SUITE)

test-memory:
	$(E2E) -v -run TestMemoryAtEveryLimit $(SUITE)

# This needs Linux, root, micromamba and apt-get. The sandbox has no network, so all downloads come first.
test-node:
	@test/cluster/sandbox true
	$(PREPARE) chart node
	$(MAKE) bin/ko
	go mod download
	$(E2E) -exec $(CURDIR)/test/cluster/sandbox -run '^TestNode.*$(RUN)' $(SUITE)

# This needs Node.js 20 or later, and npm.
test-sdks:
	$(PREPARE) chart sdks
	$(E2E) -run '^TestSDK.*$(RUN)' $(SUITE)

# This needs micromamba, Node.js and npm.
test-docs:
	$(PREPARE) chart sdks tutorial
	go test -tags e2e -count 1 -timeout 40m -parallel 5 -run '$(RUN)' ./test/manual $(ARGS)

# This needs Git, and the checkout's history.
test-upgrade:
	$(PREPARE) chart upgrade
	$(E2E) -run '^TestUpgrade' $(SUITE) $(ARGS)

# This needs helm and promtool on PATH, and compiles everything again as a release does.
test-packaging: programs
	go test -tags e2e -count 1 -timeout 40m ./test/packaging

test-servers:
	NEAPTIDE_TEMPORAL=1.29 $(MAKE) test-e2e
	NEAPTIDE_TEMPORAL=1.32 $(MAKE) test-e2e

test-old-keda:
	NEAPTIDE_KEDA=2.18 $(MAKE) test-e2e test-rig

soak: programs
	go test -tags e2e -count 1 -timeout 0 -v -run TestSoak ./test/e2e -soak $(or $(FOR),10m)

sim:
	go test -count 1 -timeout 60m -v -run TestStories ./test/sim -seeds 1000

sim-explore:
	go test -count 1 -timeout 0 -v -run TestStories ./test/sim -explore $(or $(FOR),20m)

sim-mutate:
	go test -count 1 -timeout 60m -v -run TestKnownBugs ./test/sim -mutate

fuzz:
	go test -run '^$$' -fuzz . -fuzztime $(or $(FOR),1m) ./scaler/trigger
	go test -run '^$$' -fuzz . -fuzztime $(or $(FOR),1m) ./internal/cli/convert
	go test -run '^$$' -fuzz . -fuzztime $(or $(FOR),1m) ./internal/stored

bench-scale:
	@$(PREPARE)
	go run ./test/bench/scale $(ARGS)
	for n in 500 5000; do go test -count 1 -v -run TestManyVersions ./test/sim -versions $$n || exit; done

bench-queues:
	@$(PREPARE)
	go run ./test/bench/scale -queues 500

bench-tenants: programs
	go test -tags e2e -count 1 -timeout 40m -v -run TestTenantsBenchmark ./test/e2e -target $@

bench:
	@$(PREPARE)
	go run ./test/bench $(ARGS)

programs:
	$(PREPARE) chart

# lint and generate also need golangci-lint and buf on PATH. .ci/run installs both.
# The linter's cache holds absolute paths, so two checkouts must not share one.
lint:
	go vet -tags e2e ./...
	GOLANGCI_LINT_CACHE=$(BIN)/lint-cache golangci-lint run
	cd proto && buf lint

generate: $(BIN)/controller-gen
	controller-gen object crd:generateEmbeddedObjectMeta=true paths=./rollout/api/... output:crd:dir=$(CRDS)
	go run ./test/tools/crdtrim $(CRDS)/*.yaml
	go run ./test/tools/reference
	cd proto && buf generate

check-generated: generate
	go mod tidy -diff
	@changed=$$(git status --porcelain -- $(GENERATED)); \
	if [ -n "$$changed" ]; then echo "Run make generate and commit these:"; echo "$$changed"; exit 1; fi

$(BIN)/controller-gen: test/tools/generate/go.mod
	cd test/tools/generate && $(BUILD_TOOL) -o $(BIN)/ tool
	@touch $@

-include dist.mk
