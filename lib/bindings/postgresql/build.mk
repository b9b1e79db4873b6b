# SPDX-License-Identifier: MIT

BUILD_DEPS += libkrb5-dev postgresql-server-dev-15
TEST_DEPS += jq postgresql-15
BENCH_DEPS += jq postgresql-15 postgresql-15-pg-stat-kcache

PG_CONFIG ?= $(firstword $(wildcard /usr/lib/postgresql/15/bin/pg_config) pg_config)
pg_config = $(shell $(PG_CONFIG) --$(1) 2>/dev/null)
PG_INCLUDE := $(call pg_config,includedir-server)
PG_BUILD := $(B)/postgresql

ifneq ($(and $(filter 15.%,$(call pg_config,version)),$(wildcard $(PG_INCLUDE)/postgres.h)),)

SEES_lib/bindings/postgresql := lib/include
LINT_CPPFLAGS += -isystem $(PG_INCLUDE)

all: $(PG_BUILD)/wattr.so
$(PG_BUILD)/wattr.so: $(wildcard lib/bindings/postgresql/*.[ch] lib/include/wattr/*.h) lib/bindings/postgresql/Makefile \
		| $(LIBWATTR)
	$(call say,PGXS,$@)
	@mkdir -p $(@D) && rm -f $(@D)/*.o
	$(Q)MAKEFLAGS= make $(if $(V),,-s) -C $(@D) -f $(CURDIR)/lib/bindings/postgresql/Makefile \
		PG_CONFIG=$(PG_CONFIG) CC='$(CC)' rpath= \
		COPT='$(CFLAGS) $(SANITIZE_FLAGS) $(if $(WERROR),-Werror)' \
		WATTR_CFLAGS='-I$(CURDIR)/lib/include -I$(abspath $(B))/include' \
		WATTR_LIBS='-L$(abspath $(B))/lib -lwattr $(if $(RPATH),$(PLUGIN_RPATH))'

# For the build tree and for the installed library.  It passes through a second make and shell.
PLUGIN_RPATH = -Wl,-rpath,\$$$$ORIGIN/../lib:$(LIBDIR)

# The server looks only in its own directories, but a private PREFIX must hold everything.
ifneq ($(filter /usr /usr/local,$(PREFIX)),)
PG_LIBDIR ?= $(call pg_config,pkglibdir)
PG_SHAREDIR ?= $(call pg_config,sharedir)
endif
PG_LIBDIR ?= $(LIBDIR)/postgresql
PG_SHAREDIR ?= $(DATADIR)/postgresql

$(call installs,755,$(PG_BUILD)/wattr.so,$(PG_LIBDIR)/wattr.so)
$(foreach file,wattr.control wattr--1.0.sql, \
	$(call installs,644,lib/bindings/postgresql/$(file),$(PG_SHAREDIR)/extension/$(file)))

PG_TESTS := $(B)/tests/postgresql
TEST_PROGRAMS += $(PG_TESTS)/data.tar $(PG_TESTS)/probe.so
BENCH_PROGRAMS += $(PG_TESTS)/data.tar

# initdb is too slow for an emulated guest.
$(PG_TESTS)/data.tar: tests/system/postgresql/make-data tests/system/postgresql/schema.sql
	$(call say,INITDB,$@)
	@mkdir -p $(@D)
	$(Q)$< $(call pg_config,bindir) >$@

$(call objects,tests/system/postgresql/probe.c): FILE_CFLAGS += -isystem $(PG_INCLUDE)
$(call program,$(PG_TESTS)/probe.so,tests/system/postgresql/probe.c,,,-shared)

endif
