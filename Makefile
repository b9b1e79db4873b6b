# SPDX-License-Identifier: GPL-2.0-or-later
#
# The rules that every part shares.  Each part describes itself in a build.mk
# beside its sources; Documentation/development.rst lists what one can set.

VERSION := 0.3.0

B ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
RPATH ?= -Wl,-rpath,'$$ORIGIN/../lib'

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
MAKEFLAGS += --no-print-directory

Q := $(if $(V),,@)
say = $(if $(V)$(SILENT),,@printf '  %-7s %s\n' '$(1)' '$(2)')

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
ALL_CPPFLAGS = -D_GNU_SOURCE -DWATTR_VERSION='"$(VERSION)"' -I$(B)/include $(PKG_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread -fPIC $(WARNINGS) $(SANITIZE_FLAGS) $(CFLAGS)

# $(call includes,FILE): a file can include its own folder's headers, and those of the
# folders listed in SEES_<its folder> or SEES_<the file>.
includes = $(addprefix -I,$(SEES_$(1)) $(SEES_$(patsubst %/,%,$(dir $(1)))))

objects = $(patsubst %.c,$(B)/obj/%.o,$(1))
pkg_libs = $(if $(strip $(1)),$(shell $(PKG_CONFIG) --libs $(1)))

# $(call program,OUTPUT,SOURCES,PKG_CONFIG_NAMES,OUR_LIBRARIES,OTHER_LINK_FLAGS)
program = $(eval $(call program_rules,$(1),$(2),$(3),$(4),$(5)))
define program_rules
PKGS += $(3)
OBJECTS += $(call objects,$(2))
$(1): $(call objects,$(2)) $(4)
	$$(call say,LD,$$@)
	@mkdir -p $$(@D)
	$$(Q)$$(CC) $$(ALL_CFLAGS) $$(LDFLAGS) $$(RPATH) -Wl,--as-needed -o $$@ $$^ \
		$$(call pkg_libs,$(3)) $(5) -lm
endef

# $(call unit_test,NAME,MORE_SOURCES,PKG_CONFIG_NAMES,OUR_LIBRARIES,OTHER_LINK_FLAGS):
# the Check suite in tests/unit/NAME.c.
unit_test = $(eval UNIT_TESTS += unit-$(1)) \
	$(call program,$(B)/tests/unit-$(1),tests/unit/$(1).c tests/unit/main.c $(2),check $(3),$(4),$(5))

# $(call archive,OUTPUT,SOURCES)
archive = $(eval $(call archive_rules,$(1),$(2)))
define archive_rules
OBJECTS += $(call objects,$(2))
$(1): $(call objects,$(2))
	$$(call say,AR,$$@)
	@mkdir -p $$(@D) && rm -f $$@
	$$(Q)$$(AR) rcs $$@ $$^
endef

# $(call installs,MODE,FILE,DESTINATION): for both install and uninstall.
installs = $(eval $(call install_rules,$(1),$(2),$(3)))
define install_rules
.PHONY: install-$(3) uninstall-$(3)
install: install-$(3)
uninstall: uninstall-$(3)
install-$(3): $(2)
	$$(call say,INSTALL,$(3))
	$$(Q)install -D -m $(1) $(2) '$$(DESTDIR)$(3)'
uninstall-$(3):
	$$(Q)rm -f '$$(DESTDIR)$(3)'
endef

# $(call manual,wattrctl.1): from Documentation/man/wattrctl.1.rst.
manual = $(eval all: $(B)/man/$(1)) \
	$(call installs,644,$(B)/man/$(1),$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(1))

# $(call service,NAME): the systemd unit from utils/NAME/NAME.service.in.  It is made
# anew each time, since "make install" may have another PREFIX than "make" had.
service = $(eval $(call service_rules,$(1))) \
	$(call installs,644,$(B)/$(1).service,$(UNITDIR)/$(1).service)
define service_rules
.PHONY: $(B)/$(1).service
$(B)/$(1).service: utils/$(1)/$(1).service.in
	@mkdir -p $$(@D) && rm -f $$@
	$$(Q)sed 's|@BINDIR@|$$(BINDIR)|' $$< >$$@
endef

# $(call install_deps,MORE_PACKAGES): a command.  Flags are looked up when make starts,
# so what is built with the new packages needs a make of its own.
install_deps = utils/packaging/install-deps $(1) $(sort $(BUILD_DEPS))
BUILD_DEPS := gcc libc6-dev make pkgconf python3-docutils

LIBWATTR := $(B)/lib/libwattr.so
LIBWATTR_STATIC := $(B)/lib/libwattr.a
LIBLOOKUP := $(B)/lib/liblookup.a
LIBBASE := $(B)/lib/libbase.a
LIBLABEL := $(B)/lib/liblabel.a
LIBCONTAINER := $(B)/lib/libcontainer.a
LIBDAEMON := $(B)/lib/libdaemon.a
LIBENERGY := $(B)/lib/libenergy.a
LIBFLEET := $(B)/lib/libfleet.a
LIBHISTORY := $(B)/lib/libhistory.a
LIBPAGE := $(B)/lib/libpage.a

# What a program links in order to use labels, or the history.
LABEL_LIBS := $(LIBLABEL) $(LIBLOOKUP) $(LIBBASE) $(LIBWATTR)
HISTORY_LIBS := $(LIBHISTORY) $(LABEL_LIBS)

KSELFTEST_HARNESS := $(B)/include/kselftest_harness.h

# tests/build.mk comes last, since it runs what the others declare.
include $(sort $(filter-out build/% tests/build.mk,$(wildcard */build.mk */*/build.mk \
	lib/*/*/build.mk)))
include tests/build.mk

PKG_CFLAGS := $(patsubst -I%,-isystem%,$(sort $(foreach pkg,$(sort $(PKGS)), \
	$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(pkg) 2>/dev/null)))))

$(B)/obj/%.o: %.c | $(GENERATED)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(call includes,$<) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(FILE_CFLAGS) \
		-MMD -MP -c -o $@ $<
	$(if $(TIDY),$(Q)$(call tidy,$<))

$(B)/man/%: Documentation/man/%.rst
	$(call say,MAN,$@)
	@mkdir -p $(@D)
	$(Q)rst2man --strict $< $@

# KDIR's default is the running kernel, whose headers only its own distributor has.
deps:
	@$(call install_deps,$(if $(wildcard $(KDIR)),,--if-offered linux-headers-$$(uname -r)))

clean:
	rm -rf $(B)

.PHONY: all clean deps install uninstall

-include $(sort $(OBJECTS:.o=.d))
