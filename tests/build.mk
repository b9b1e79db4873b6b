# SPDX-License-Identifier: GPL-2.0-or-later
#
# A job is one suite on this machine, or one guest and its suites.  Jobs are make
# targets, so that some run while others are still being built.

JOBS ?= 2
KERNEL ?= 6.12
CI_KERNELS := 6.12 6.12-rt 6.1
TEST_DEPS += check

# Every test sees the public headers.
$(foreach folder,$(shell find tests -type d),$(eval SEES_$(folder) += lib/include))

SUBMAKE = $(MAKE) $(if $(V),,-s) -j$(JOBS) KDIR=
RESULTS := $(B)/results
KSELFTESTS := $(KSELFTESTS_ICOUNT) $(KSELFTESTS_ONCE) $(KSELFTESTS_SMP) $(KSELFTESTS_PATCHING)

stem = $(basename $(notdir $(1)))

# $(call chosen,PREFIX,PATHS): those for which PREFIX/NAME matches ONLY.
chosen = $(strip $(if $(ONLY),$(foreach path,$(2), \
	$(if $(shell echo '$(1)/$(call stem,$(path))' | grep -E -e '$(ONLY)'),$(path))),$(2)))

# $(call job,LIST,NAME,SUITES,PREREQUISITES,WRAPPER): adds a job to LIST, if it has suites.
job = $(if $(strip $(3)),$(eval $(call job_rules,$(1),$(RESULTS)/$(2),$(3),$(4),$(5))))
define job_rules
$(1) += $(2)
$(2): $(4) FORCE
	@tests/run job $$@ $(3) -- $(5)
endef

# $(call host_jobs,LIST,PREFIX,SUITES,PREREQUISITES,BUILD_DIRECTORY,WRAPPER)
host_jobs = $(foreach suite,$(call chosen,$(2),$(3)), \
	$(call job,$(1),$(2)/$(call stem,$(suite)),$(suite),$(4),env BUILD=$(abspath $(5)) $(6)))

# $(call guest_job,LIST,NAME,SUITES,KERNEL,OPTIONS)
guest_job = $(if $(call chosen,$(2),$(3)),$(call job,$(1),$(2), \
	$(call chosen,$(2),$(3)) $(LAST_SUITE_$(4)), \
	$(or $(PROGRAMS_$(4)),test-programs) $(B)/kmod/$(4)/wattr.ko, \
	$(call guest,$(4),$(OPTIONS_$(4)) $(5))))
guest = env BUILD=$(abspath $(B)) tests/vm/run --kernel $(1) $(2) \
	$(if $(TIMEOUT),--timeout $(TIMEOUT)) --

# $(call kernel_jobs,LIST,KERNEL)
PARALLEL := --cpus 3 --append nohz_full=2
# Debian's 5.10 has no nohz_full.  The module treats an isolated CPU alike.
PARALLEL_5.10 := --append isolcpus=2
# On a third of a core, a CPU of the debug kernel would do little but tick, so they take no turns.
kernel_jobs = $(call guest_job,$(1),$(2)-icount,$(KSELFTESTS_ICOUNT) \
	$(if $(filter $(KERNEL),$(2)),$(KSELFTESTS_ONCE)),$(2),--icount --disk 100) \
	$(call guest_job,$(1),$(2)-smp,$(KSELFTESTS_SMP),$(2),$(PARALLEL) $(PARALLEL_$(2))) \
	$(call guest_job,$(1),$(2)-patching,$(KSELFTESTS_PATCHING),$(2), \
		$(PARALLEL) $(PARALLEL_$(2)) $(if $(filter-out debug,$(2)),--in-turns))

# Only against a hang: the longest guests take some minutes, and more on a busy machine.
$(foreach kernel,5.10 6.1 6.1-rt 6.12 6.12-rt unstable own, \
	$(eval OPTIONS_$(kernel) := --timeout 1800))
OPTIONS_debug := --timeout 3600
LAST_SUITE_debug := tests/vm/aftermath.sh

# The arm64 guest has only the few libraries that the kselftests need.
OPTIONS_arm64 := --timeout 1800
PROGRAMS_arm64 := $(KSELFTESTS)
DEPS_arm64 := gcc-12-aarch64-linux-gnu
MAKE_arm64 = B=$(B)/arm64 AR=aarch64-linux-gnu-ar \
	CC="aarch64-linux-gnu-gcc-12 --sysroot=$$root" \
	PKG_CONFIG="env PKG_CONFIG_SYSROOT_DIR=$$root \
		PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig pkg-config"

# GCC 12's sanitizers die at random where the kernel randomizes more than 28 address bits.
SANITIZED = timeout $(or $(TIMEOUT),600) $(shell setarch -R true 2>/dev/null && echo setarch -R)

ifeq ($(MAKECMDGOALS),run-quick)
$(call guest_job,RUN,guest,$(wildcard tests/system/guest/*.sh),6.12,--cpus 2)
$(call guest_job,RUN,icount,$(wildcard tests/system/icount/*.sh),6.12,--icount --disk 5000)
$(foreach kernel,$(CI_KERNELS),$(call kernel_jobs,RUN,$(kernel)))
else ifeq ($(MAKECMDGOALS),run-kernel)
$(call kernel_jobs,RUN,$(KERNEL))
else ifeq ($(MAKECMDGOALS),run-slow)
$(call host_jobs,RUN,slow,$(wildcard tests/system/slow/*.sh),,$(B),timeout $(or $(TIMEOUT),7200))
endif
ifneq ($(filter run-quick run-check,$(MAKECMDGOALS)),)
$(call host_jobs,RUN,host,$(wildcard tests/system/host/*.sh),asan-build,$(B)/asan,$(SANITIZED))
$(call host_jobs,RUN,asan,$(UNIT_TESTS:%=$(B)/asan/tests/%),asan-build,$(B)/asan,$(SANITIZED))
$(call host_jobs,RUN,tsan,$(TSAN_TESTS:%=$(B)/tsan/tests/%),tsan-build,$(B)/tsan,$(SANITIZED))
endif

run-quick run-check run-kernel run-slow: $(RUN)
	@tests/run report $(RUN)

test-programs: all $(TEST_PROGRAMS) $(KSELFTESTS) $(KSELFTESTS_SLOW)

# $(call units,PREFIX): the programs of the chosen jobs.
units = $(patsubst $(RESULTS)/$(1)/%,$(B)/$(1)/tests/%,$(filter $(RESULTS)/$(1)/%,$(RUN)))

asan-build:
	@$(MAKE) B=$(B)/asan SANITIZE=address,undefined $(call units,asan) \
		$(if $(filter $(RESULTS)/host/%,$(RUN)),all $(TEST_PROGRAMS:$(B)/%=$(B)/asan/%))

tsan-build:
	@$(MAKE) B=$(B)/tsan SANITIZE=thread $(call units,tsan)

test:
	@$(call install_deps,$(TEST_DEPS))
	+@$(SUBMAKE) run-quick

check:
	@$(call install_deps,$(TEST_DEPS))
	+@$(SUBMAKE) run-check

test-kernel:
	@$(call install_deps,$(TEST_DEPS) $(DEPS_$(KERNEL)))
	+@root=$$(tests/vm/fetch $(KERNEL))/root && $(SUBMAKE) $(MAKE_$(KERNEL)) run-kernel

test-debug test-arm64 test-unstable test-5.10: test-%:
	@$(MAKE) test-kernel KERNEL=$*

# One at a time, since each starts guests of its own.
test-slow:
	@$(call install_deps,$(TEST_DEPS) $(SLOW_DEPS))
	+@$(SUBMAKE) test-programs
	@$(MAKE) -j1 run-slow

test-slow-%:
	@$(MAKE) test-slow 'ONLY=^slow/$*$$$$'

ICOUNT_BENCHES = $(call chosen,icount,$(wildcard tests/bench/icount/*.sh))
HOST_BENCHES = $(call chosen,host,$(wildcard tests/bench/host/*.sh))
RUN_BENCHES := sh -c 'for bench; do printf "\n== %s\n" $$bench; $$bench || failed=1; done; \
	exit $${failed-0}' sh

bench-programs:
	@$(if $(ICOUNT_BENCHES)$(HOST_BENCHES),,echo 'No benchmark matches ONLY=$(ONLY).' >&2; exit 1)
	@$(call install_deps,$(BENCH_DEPS))
	+@$(SUBMAKE) all $(BENCH_PROGRAMS)

bench: bench-programs
	@status=0; \
	$(if $(ICOUNT_BENCHES),$(call guest,6.12,--icount --memory 4G --disk 0 --timeout 3600) \
		$(RUN_BENCHES) $(ICOUNT_BENCHES) || status=1;) \
	BUILD=$(abspath $(B)) $(RUN_BENCHES) $(HOST_BENCHES) && exit $$status

bench-host:
	@[ -c /dev/wattr ] || { echo "bench-host needs the wattr module loaded on this machine;" \
		"'make bench' uses a guest instead." >&2; exit 1; }
	@$(MAKE) bench-programs
	@BUILD=$(abspath $(B)) $(RUN_BENCHES) $(ICOUNT_BENCHES)

.PHONY: run-quick run-check run-kernel run-slow test-programs asan-build tsan-build
.PHONY: check test test-kernel test-debug test-arm64 test-unstable test-5.10 test-slow
.PHONY: bench bench-host bench-programs

include tests/lint.mk
