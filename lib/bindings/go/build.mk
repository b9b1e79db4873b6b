# SPDX-License-Identifier: MIT

TEST_DEPS += golang-go
BENCH_DEPS += golang-go
SLOW_DEPS += gcc-12-aarch64-linux-gnu

GO ?= go
GO_MODULES := lib/bindings/go tests/bench/go tests/system/go
GO_FILES := $(shell find $(GO_MODULES) -type f \( -name '*.go' -o -name '*.s' -o -name go.mod \))
GO_INSTALLED := $(patsubst lib/bindings/go/%,%,$(filter lib/%,$(GO_FILES)))
GO_DIR ?= $(DATADIR)/gocode/src/wattr.invalid/wattr

$(foreach file,$(GO_INSTALLED),$(call installs,644,lib/bindings/go/$(file),$(GO_DIR)/$(file)))

.PHONY: uninstall-go
uninstall: uninstall-go
uninstall-go: $(GO_INSTALLED:%=uninstall-$(GO_DIR)/%)
	$(Q)$(call prune,$(dir $(GO_DIR)))

# $(call go_program,OUTPUT,DIRECTORY,COMMAND): built as a user would.
go_program = $(eval $(call go_rules,$(1),$(2),$(3)))
define go_rules
$(1): $(GO_FILES)
	$$(call say,GO,$$@)
	@mkdir -p $$(@D)
	$$(Q)export CGO_ENABLED=0 GOFLAGS=-buildvcs=false && cd $(2) && $$(GO) $(3) -o $(abspath $(1))
endef
GO_OVERLAY = -overlay "$$$$($(GO) run wattr.invalid/wattr/cmd/wattr-overlay)"

$(call go_program,$(B)/tests/go/tags,tests/system/go,test -c -vet=off $(GO_OVERLAY))
$(call go_program,$(B)/tests/go/switch,tests/bench/go,build $(GO_OVERLAY))
$(call go_program,$(B)/tests/go/switch-plain,tests/bench/go,build)
$(call program,$(B)/tests/tag-vectors,tests/system/go/vectors/tag-vectors.c,,$(LIBWATTR))
TEST_PROGRAMS += $(B)/tests/go/tags $(B)/tests/tag-vectors
BENCH_PROGRAMS += $(B)/tests/go/switch $(B)/tests/go/switch-plain
