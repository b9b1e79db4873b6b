# SPDX-License-Identifier: GPL-2.0-or-later

BUILD_DEPS += libncurses-dev libprotobuf-c-dev libsmartcols-dev protobuf-c-compiler zlib1g-dev
TEST_DEPS += bash-completion golang-go jq python3 tmux xxhash

WRITER_PKGS := libprotobuf-c smartcols zlib
WATTRCTL_PKGS := $(WRITER_PKGS) json-c ncursesw sqlite3

all: $(B)/bin/wattrctl

$(call program,$(B)/bin/wattrctl,$(wildcard utils/wattrctl/*.c),$(WATTRCTL_PKGS), \
	$(LIBHISTORY) $(LIBCOMMON) $(LIBWATTR))
$(call installs,755,$(B)/bin/wattrctl,$(BINDIR)/wattrctl)
$(call manual,wattrctl.1)
$(call installs,644,utils/wattrctl/completion.bash,$(DATADIR)/bash-completion/completions/wattrctl)

$(call objects,utils/common/write-pprof.c): $(B)/include/pprof.pb-c.c
$(B)/include/pprof.pb-c.c: utils/common/pprof.proto
	$(call say,PROTOC,$<)
	@mkdir -p $(@D)
	$(Q)protoc-c -I$(<D) --c_out=$(@D) $<

$(call program,$(B)/tests/workload,tests/system/workload.c,,$(LIBCOMMON) $(LIBWATTR))
TEST_PROGRAMS += $(B)/tests/workload

$(call unit_test,snapshot-parse,,,$(LIBWATTR))
$(call unit_test,snapshot-diff,,,$(LIBWATTR))
$(call unit_test,view,,$(WRITER_PKGS),$(LIBCOMMON) $(LIBWATTR))

$(call program,$(B)/tests/bench-snapshot,tests/bench/snapshot.c,,$(LIBCOMMON) $(LIBWATTR))
BENCH_PROGRAMS += $(B)/tests/bench-snapshot
