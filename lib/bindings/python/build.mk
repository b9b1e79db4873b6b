# SPDX-License-Identifier: MIT

BUILD_DEPS += python3 python3-dev
TEST_DEPS += python3-anyio python3-gevent python3-pip python3-setuptools python3-trio \
	python3-uvloop python3-venv python3-wheel
SLOW_DEPS += curl gunicorn python3-asyncpg python3-psycopg2 uvicorn
BENCH_DEPS += python3-uvloop
LINT_DEPS += mypy

# The system's, and not that of a virtual environment or a version manager.
PYTHON ?= /usr/bin/python3
PYTHON_BUILD := $(B)/python
PYTHON_CONFIG := $(shell $(PYTHON) -IS lib/bindings/python/paths.py '$(PREFIX)' 2>/dev/null)

ifneq ($(wildcard $(word 1,$(PYTHON_CONFIG))/Python.h),)

SEES_lib/bindings/python/ext := lib/include

PYTHON_FILES := $(patsubst lib/bindings/python/%,%,$(wildcard $(addprefix \
	lib/bindings/python/wattr/*.,py pyi typed)))
PYTHON_SOURCES := $(wildcard lib/bindings/python/ext/*.c)
PYTHON_NATIVE := wattr/_native$(word 2,$(PYTHON_CONFIG))
PYTHON_SITE ?= $(word 3,$(PYTHON_CONFIG))

all: $(PYTHON_BUILD)/$(PYTHON_NATIVE) $(PYTHON_FILES:%=$(PYTHON_BUILD)/%)

$(call objects,$(PYTHON_SOURCES)): FILE_CFLAGS += -isystem $(word 1,$(PYTHON_CONFIG)) \
	-fvisibility=hidden -DNDEBUG
$(call program,$(PYTHON_BUILD)/$(PYTHON_NATIVE),$(PYTHON_SOURCES),,$(LIBWATTR),-shared)
ifneq ($(RPATH),)
$(PYTHON_BUILD)/$(PYTHON_NATIVE): private RPATH = -Wl,-rpath,'$$ORIGIN/../../lib:$(LIBDIR)'
endif

$(PYTHON_FILES:%=$(PYTHON_BUILD)/%): $(PYTHON_BUILD)/%: lib/bindings/python/%
	$(Q)install -D -m 644 $< $@

$(foreach file,$(PYTHON_NATIVE) $(PYTHON_FILES), \
	$(call installs,644,$(PYTHON_BUILD)/$(file),$(PYTHON_SITE)/$(file)))

.PHONY: uninstall-python
uninstall: uninstall-python
uninstall-python: $(addprefix uninstall-$(PYTHON_SITE)/,$(PYTHON_NATIVE) $(PYTHON_FILES))
	$(Q)rm -rf '$(DESTDIR)$(PYTHON_SITE)/wattr/__pycache__'
	$(Q)$(call prune,$(PYTHON_SITE)/wattr)

else

all: no-python
no-python:
	@echo "Leaving out the Python package: it needs Python 3.9 or later, and its headers." >&2
.PHONY: no-python

endif

# From a copy, since setuptools writes beside the sources.
.PHONY: wheel
wheel:
	$(call say,WHEEL,$(B))
	$(Q)rm -rf $(B)/wheel && mkdir -p $(B)/wheel
	$(Q)cp -R --parents kmod/uapi $(addprefix lib/,bindings/python device include tag) $(B)/wheel
	$(Q)$(PYTHON) -m pip wheel -q --no-index --no-deps --no-build-isolation -w $(B) \
		$(abspath $(B))/wheel/lib/bindings/python
	$(Q)rm -rf $(B)/wheel
