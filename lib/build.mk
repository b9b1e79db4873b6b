# SPDX-License-Identifier: MIT

BUILD_DEPS += libnl-genl-3-dev libxxhash-dev
PKGS += libnl-genl-3.0
GENERATED += $(B)/include/linux/wattr.h

SEES_lib/device := lib/include
SEES_lib/tag := lib/device lib/include
SEES_lib/snapshot := lib/device lib/lookup lib/include
SEES_lib/account := lib/tag $(SEES_lib/tag)

LIBWATTR_SOURCES := $(wildcard $(patsubst %,lib/%/*.c,account device lookup snapshot tag))
LIBWATTR_SONAME := libwattr.so.0
LIBWATTR_FILE := libwattr.so.$(VERSION)

all: $(LIBWATTR) $(LIBWATTR_STATIC)

$(B)/include/linux/wattr.h: kmod/uapi/wattr.h
	@mkdir -p $(@D)
	$(Q)cp $< $@

$(call objects,$(LIBWATTR_SOURCES)): FILE_CFLAGS += -fno-semantic-interposition
$(call archive,$(LIBWATTR_STATIC),$(LIBWATTR_SOURCES))

# nodelete: threads keep a destructor in the library after dlclose().
# now: a signal handler must not be the one to resolve a symbol.
$(B)/lib/$(LIBWATTR_FILE): $(call objects,$(LIBWATTR_SOURCES)) lib/libwattr.map
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) \
		-Wl,-soname,$(LIBWATTR_SONAME),--version-script,lib/libwattr.map \
		-Wl,-z,nodelete,-z,now,-Bsymbolic-functions,--as-needed \
		$(call pkg_libs,libnl-genl-3.0)

$(LIBWATTR): $(B)/lib/$(LIBWATTR_FILE)
	$(Q)ln -sf $(LIBWATTR_FILE) $(@D)/$(LIBWATTR_SONAME)
	$(Q)ln -sf $(LIBWATTR_SONAME) $@

$(call installs,644,$(B)/lib/$(LIBWATTR_FILE),$(LIBDIR)/$(LIBWATTR_FILE))
$(call installs,644,kmod/uapi/wattr.h,$(INCLUDEDIR)/linux/wattr.h)
$(foreach header,$(wildcard lib/include/wattr.h lib/include/wattr/*.h), \
	$(call installs,644,$(header),$(INCLUDEDIR)/$(header:lib/include/%=%)))

.PHONY: install-libwattr uninstall-libwattr
install: install-libwattr
install-libwattr: install-$(LIBDIR)/$(LIBWATTR_FILE)
	$(Q)ln -sf $(LIBWATTR_FILE) '$(DESTDIR)$(LIBDIR)/$(LIBWATTR_SONAME)'
	$(Q)ln -sf $(LIBWATTR_SONAME) '$(DESTDIR)$(LIBDIR)/libwattr.so'
	$(Q)install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	$(Q)sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		lib/wattr.pc.in >'$(DESTDIR)$(LIBDIR)/pkgconfig/wattr.pc'
	$(if $(DESTDIR),,-$(Q)ldconfig)

uninstall: uninstall-libwattr
uninstall-libwattr:
	$(Q)rm -f $(foreach file,$(LIBWATTR_SONAME) libwattr.so pkgconfig/wattr.pc, \
		'$(DESTDIR)$(LIBDIR)/$(file)')

$(call unit_test,account,,,$(LIBWATTR))
$(call unit_test,account_model,,,$(LIBWATTR))
$(call unit_test,account_threads,,,$(LIBWATTR))
TSAN_TESTS += unit-account_threads

$(call program,$(B)/tests/hold-memory,tests/system/hold_memory.c,,$(LIBWATTR))
$(call program,$(B)/tests/churn,tests/system/churn.c,,$(LIBWATTR))
TEST_PROGRAMS += $(B)/tests/hold-memory $(B)/tests/churn
TEST_DEPS += jq

$(call program,$(B)/tests/bench-account,tests/bench/account.c,,$(LIBWATTR))
BENCH_PROGRAMS += $(B)/tests/bench-account
BENCH_DEPS += strace
