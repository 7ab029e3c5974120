# Packaging. docs/install.md explains the targets and their variables.

# The nearest tag without its "v", or else a version that names the commit.
ifndef VERSION
VERSION := $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || \
	echo "0.0.0-g$$(git describe --always --dirty 2>/dev/null || echo unknown)"))
endif

# The image's repository, such as registry.example.com/platform/neaptide.
IMAGE ?= neaptide
# Empty means the base in .ko.yaml.
BASE_IMAGE ?=
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
PROGRAM_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
VULNDB ?= https://vuln.go.dev

DIST_NAME = $(DIST)/neaptide-$(VERSION)

# The user is a number, or the kubelet could not tell that it is not root.
KO_BUILD = VERSION=$(VERSION) KO_DOCKER_REPO=$(IMAGE) $(if $(BASE_IMAGE),KO_DEFAULTBASEIMAGE=$(BASE_IMAGE)) \
	bin/ko build ./server/cmd/neaptide --bare --tags=$(VERSION) --sbom=none --image-user=65532:65532 \
	--image-label=org.opencontainers.image.title=neaptide \
	--image-label=org.opencontainers.image.version=$(VERSION) \
	--image-label=org.opencontainers.image.licenses=Apache-2.0

# A tool runs briefly, so it is compiled for the shortest build.
BUILD_DIST_TOOL = CGO_ENABLED=0 go -C $(<D) build -buildvcs=false -gcflags='all=-N -l -dwarf=false' -o "$(CURDIR)/$@"

.PHONY: dist image push dist-programs dist-chart vulncheck

dist: image dist-programs dist-chart
	cd $(DIST) && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) \
		neaptide-$(VERSION).tgz \
		$(foreach p,$(subst /,-,$(IMAGE_PLATFORMS)),neaptide-$(VERSION)-image-$(p).tar) \
		$(foreach p,$(subst /,-,$(PROGRAM_PLATFORMS)),neaptide-$(VERSION)-$(p).tar.gz) > checksums.txt

# A tarball holds one platform. ko exits with 0 even if it cannot write one.
image: bin/ko
	mkdir -p $(DIST)
	set -e; for platform in $(IMAGE_PLATFORMS); do \
		tarball=$(DIST_NAME)-image-$${platform%/*}-$${platform#*/}.tar; \
		rm -f $$tarball; \
		$(KO_BUILD) --push=false --platform=$$platform --tarball=$$tarball; \
		tar -tf $$tarball manifest.json > /dev/null; \
	done

push: bin/ko
	$(if $(findstring /,$(IMAGE)),,$(error Name your repository, as in: make push IMAGE=registry.example.com/neaptide))
	$(KO_BUILD) $(addprefix --platform=,$(IMAGE_PLATFORMS))

dist-programs:
	set -e; for platform in $(PROGRAM_PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; folder=$(DIST_NAME)-$$os-$$arch; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags='-s -w -X main.version=$(VERSION)' \
			-o $$folder/neaptide ./server/cmd/neaptide; \
		cp LICENSE $$folder; \
		tar -czf $$folder.tar.gz -C $$folder neaptide LICENSE; \
		rm -r $$folder; \
	done

# The packaged chart names the image of the same build.
dist-chart:
	mkdir -p $(DIST)
	rm -rf $(DIST_NAME)-chart
	cp -R charts/neaptide $(DIST_NAME)-chart
	cp LICENSE $(DIST_NAME)-chart
	sed 's|^  repository: neaptide$$|  repository: $(IMAGE)|' charts/neaptide/values.yaml > $(DIST_NAME)-chart/values.yaml
	helm package $(DIST_NAME)-chart --version $(VERSION) --app-version $(VERSION) --destination $(DIST)
	rm -r $(DIST_NAME)-chart

vulncheck: bin/vulncheck
	bin/vulncheck $(VULNDB) ./server/cmd/neaptide

bin/ko: test/tools/ko/go.mod
	$(BUILD_DIST_TOOL) github.com/google/ko

bin/vulncheck: test/tools/govulncheck/go.mod test/tools/govulncheck/main.go
	$(BUILD_DIST_TOOL) .
