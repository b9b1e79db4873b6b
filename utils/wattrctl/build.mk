# SPDX-License-Identifier: GPL-2.0-or-later

BUILD_DEPS += libdw-dev libiberty-dev libkmod-dev libncurses-dev libprotobuf-c-dev \
	libsmartcols-dev libyajl-dev protobuf-c-compiler zlib1g-dev
TEST_DEPS += bash-completion golang-go jq python3 tmux xxhash

WRITER_PKGS := libprotobuf-c smartcols zlib
WATTRCTL_PKGS := $(WRITER_PKGS) inih json-c libdw libelf libkmod libzstd ncursesw sqlite3 yajl

SEES_utils/wattrctl/output := utils/label utils/base lib/lookup lib/include
SEES_utils/wattrctl/merge := utils/wattrctl/output utils/history $(SEES_utils/history)
SEES_utils/wattrctl/top := utils/wattrctl $(SEES_utils/wattrctl/merge)
SEES_utils/wattrctl := utils/wattrctl/merge utils/container utils/fleet utils/daemon utils/energy utils/page $(SEES_utils/wattrctl/merge)
SEES_utils/wattrctl/profile := utils/wattrctl $(SEES_utils/wattrctl)
SEES_utils/wattrctl/doctor := utils/wattrctl $(SEES_utils/wattrctl)
SEES_utils/wattrctl/reload := utils/wattrctl $(SEES_utils/wattrctl)

all: $(B)/bin/wattrctl

$(call program,$(B)/bin/wattrctl,$(wildcard utils/wattrctl/*.c utils/wattrctl/*/*.c), \
	$(WATTRCTL_PKGS),$(LIBCONTAINER) $(LIBFLEET) $(LIBDAEMON) $(LIBENERGY) $(LIBPAGE) $(HISTORY_LIBS),-liberty)
$(call objects,utils/wattrctl/profile/flame.c): $(addprefix utils/wattrctl/profile/flame.,html js)
$(call installs,755,$(B)/bin/wattrctl,$(BINDIR)/wattrctl)
$(call manual,wattrctl.1)
$(call installs,644,utils/wattrctl/completion.bash,$(DATADIR)/bash-completion/completions/wattrctl)
$(call installs,644,utils/wattrctl/budgets.conf,$(DATADIR)/wattr/budgets.conf)

# Made anew each time, since "make install" may have another PREFIX than "make" had.
.PHONY: $(B)/wattr-budgets.rules
$(B)/wattr-budgets.rules: utils/wattrctl/wattr-budgets.rules.in
	@mkdir -p $(@D) && rm -f $@
	$(Q)sed 's|@BINDIR@|$(BINDIR)|' $< >$@
$(call installs,644,$(B)/wattr-budgets.rules,$(UDEVDIR)/61-wattr-budgets.rules)

$(call objects,utils/wattrctl/output/write-pprof.c): $(B)/include/pprof.pb-c.c
$(B)/include/pprof.pb-c.c: utils/wattrctl/output/pprof.proto
	$(call say,PROTOC,$<)
	@mkdir -p $(@D)
	$(Q)protoc-c -I$(<D) --c_out=$(@D) $<

SEES_tests/system/workload.c := utils/label utils/base
$(call program,$(B)/tests/workload,tests/system/workload.c,,$(LABEL_LIBS))
TEST_PROGRAMS += $(B)/tests/workload

SEES_tests/system/why := tests/kselftest/support
$(call program,$(B)/tests/stage,tests/system/why/stage.c tests/kselftest/support/work.c,,$(LIBWATTR))
TEST_PROGRAMS += $(B)/tests/stage
SLOW_DEPS += redis-server

# Without frame pointers, as distributions build programs.
$(call program,$(B)/tests/stacks,tests/system/profile/stacks.c,,$(LIBWATTR))
$(call objects,tests/system/profile/stacks.c): FILE_CFLAGS += -O2 -fomit-frame-pointer \
	-fno-optimize-sibling-calls
SEES_tests/system/profile := lib/include
TEST_PROGRAMS += $(B)/tests/stacks
BENCH_PROGRAMS += $(B)/tests/stacks
SLOW_DEPS += bpftrace linux-perf
BENCH_DEPS += linux-perf

SEES_tests/system/meddle.c := lib/include
$(B)/tests/libmeddle.so: $(call objects,tests/system/meddle.c)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -o $@ $<
OBJECTS += $(call objects,tests/system/meddle.c)
TEST_PROGRAMS += $(B)/tests/libmeddle.so

$(call unit_test,snapshot-parse,,,$(LIBWATTR))
$(call unit_test,snapshot-diff,,,$(LIBWATTR))
$(call unit_test,snapshot-cgroups,,,$(LIBWATTR))
$(call unit_test,snapshot-cgroup-diff,,,$(LIBWATTR))
SEES_tests/unit/why.c := utils/label utils/base
$(call unit_test,why,,,$(LABEL_LIBS))
SEES_tests/unit/verdict.c := utils/label utils/base
$(call unit_test,verdict,,,$(LABEL_LIBS))
SEES_tests/unit/view.c := utils/wattrctl/output $(SEES_utils/wattrctl/output)
$(call unit_test,view,$(wildcard utils/wattrctl/output/*.c),$(WRITER_PKGS),$(LABEL_LIBS))

SEES_tests/bench/snapshot.c := utils/base
$(call program,$(B)/tests/bench-snapshot,tests/bench/snapshot.c,,$(LABEL_LIBS))
BENCH_PROGRAMS += $(B)/tests/bench-snapshot
