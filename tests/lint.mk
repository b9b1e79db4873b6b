# SPDX-License-Identifier: GPL-2.0-or-later
#
# "make lint" is a build of its own, under $(B)/lint, with stamps for what has passed.
# clang-tidy runs with the compiler, so it sees each file's own flags.

LINT_DEPS += clang-format clang-tidy perl python3-docutils ruby shellcheck sparse

SOURCE_DIRECTORIES := $(wildcard .ci Documentation kmod lib tests utils)
sources = $(sort $(shell find $(SOURCE_DIRECTORIES) -type f -name '$(1)' ! -name '*.mod.c'))

lint:
	@$(call install_deps,$(TEST_DEPS) $(BENCH_DEPS) $(LINT_DEPS))
	+@$(SUBMAKE) -k -Otarget B=$(B)/lint CFLAGS=-O2 WERROR=1 TIDY=clang-tidy run-lint
	@echo 'Lint found nothing.'

format:
	$(Q)clang-format -i $(call sources,*.[ch])
	$(Q)gofmt -w $(call sources,*.go)

.PHONY: lint format run-lint

ifeq ($(MAKECMDGOALS),run-lint)

C_FILES := $(call sources,*.[ch])
SHELL_FILES := $(sort $(call sources,*.sh) \
	$(shell grep -rlE '^.!/.*[/ ](ba)?sh$$' $(SOURCE_DIRECTORIES)))
PUBLIC_HEADERS := $(wildcard lib/include/*.h lib/include/wattr/*.h kmod/uapi/*.h)
# Those that a rule of their own compiles.
OTHER_C_FILES := $(filter-out kmod/% %.h %.bpf.c $(OBJECTS:$(B)/obj/%.o=%.c),$(C_FILES))
TOOLS = $$(tests/vm/fetch tools)/scripts

# clang-format has the last word on layout, and it cannot satisfy these.
CHECKPATCH_IGNORE := SUSPECT_CODE_INDENT LEADING_SPACE CODE_INDENT SPACING BRACKET_SPACE
# A macro that a table is expanded with is neither a statement nor a value.
TABLE_MACRO_FILES := kmod/core/core.h kmod/collect/fold.c
TABLE_MACRO_IGNORE := COMPLEX_MACRO MACRO_ARG_UNUSED MULTISTATEMENT_MACRO_USE_DO_WHILE \
	TRAILING_SEMICOLON
# Advice to use what only the kernel has.
USERSPACE_IGNORE := ARRAY_SIZE AVOID_EXTERNS CONST_STRUCT DEPRECATED_API ENOSYS NAKED_SSCANF \
	NEW_TYPEDEFS PREFER_DEFINED_ATTRIBUTE_MACRO PREFER_FALLTHROUGH SSCANF_TO_KSTRTO STRCPY \
	STRLCPY STRNCPY USE_NEGATIVE_ERRNO VOLATILE SPLIT_STRING EMBEDDED_FILENAME \
	EMBEDDED_FUNCTION_NAME WEAK_DECLARATION COMPLEX_MACRO QUOTED_WHITESPACE_BEFORE_NEWLINE

# The analyzer's path to a finding can fill pages, so only V=1 shows it.
tidy = output=$$($(TIDY) --quiet $(1) -- -std=gnu11 -w $(call includes,$(1)) $(ALL_CPPFLAGS) \
	$(FILE_CFLAGS) $(LINT_CPPFLAGS) 2>&1) || \
	{ printf '%s\n' "$$output" | grep '$(if $(V),,error[: ])'; exit 1; }

check_format = clang-format --dry-run -Werror --ferror-limit=1 $(changed)
check_style = perl $(TOOLS)/checkpatch.pl --no-tree --quiet --terse --no-summary --show-types \
	--typedefsfile=tests/checkpatch.types \
	$(addprefix --ignore=,$(CHECKPATCH_IGNORE) $(if $(filter kmod/%,$<),,$(USERSPACE_IGNORE)) \
		$(if $(filter kmod/core/compat.h,$<),LINUX_VERSION_CODE CONSTANT_COMPARISON) \
		$(if $(filter $(TABLE_MACRO_FILES),$<),$(TABLE_MACRO_IGNORE))) -f $(changed)
check_tidy = $(call tidy,$<)
# SC2119 and SC2120 object to optional arguments.
check_shell = shellcheck -x -e SC2119,SC2120 -P SCRIPTDIR -f gcc $<
check_doc = perl $(TOOLS)/kernel-doc -none -Werror $<
check_rst = rst2html --report=warning --exit-status=warning --syntax-highlight=none $< /dev/null
# A path with ".." would get around the folder's SEES_ list.
check_includes = ! grep -Hn '^\#include ["<]\.\./' $(changed)
# The files of one part must not call each other in a circle.
check_circles = tests/find-circles $(filter %.o,$^)
# Only Debian's own Node.js looks in /usr/share/nodejs unasked.
check_js = NODE_PATH=/usr/share/nodejs eslint -c utils/page/scripts/.eslintrc.json --format unix \
	$(filter %.js,$^)
# Finds a name that two of the page's modules declare.
check_script = node --check $<
check_python = pyflakes3 $(filter %.py,$^)
check_types = mypy --strict --python-version 3.9 --cache-dir $(B)/mypy --no-error-summary \
	lib/bindings/python/wattr
check_gofmt = ! gofmt -d $(filter %.go,$^) 2>&1 | grep .
check_vet = cd $(<D) && $(GO) vet ./...
check_ruby = ! ruby -wc $< 2>&1 | grep -vx 'Syntax OK'

# $(call lints_together,CHECK,NAME,FILES,PREREQUISITES): in one run, since checkpatch
# takes longer to start than to read most files.
lints_together = $(eval $(call lint_rules,$(1),$(B)/$(1)/$(2)ok,$(3),$(4)))
define lint_rules
run-lint: $(2)
$(2): $(3) tests/lint.mk $(4)
	$$(Q)$$(check_$(1))
	@mkdir -p $$(@D) && touch $$@
endef

# $(call lints,CHECK,FILES,PREREQUISITES): a run for each file.
lints = $(foreach file,$(2),$(call lints_together,$(1),$(file).,$(file),$(3)))

changed = $(filter %.c %.h,$(if $(filter-out %.c %.h,$?),$^,$?))
within = $(foreach file,$(C_FILES),$(if $(filter $(1),$(dir $(file))),$(file)))

$(call lints_together,format,,$(C_FILES),.clang-format)
$(foreach directory,$(sort $(dir $(C_FILES))),$(call lints_together,style,$(directory), \
	$(filter-out kmod/core/compat.h $(TABLE_MACRO_FILES),$(call within,$(directory))),tests/checkpatch.types))
$(call lints_together,includes,,$(filter-out tests/%,$(C_FILES)))
$(call lints,style,kmod/core/compat.h $(TABLE_MACRO_FILES),tests/checkpatch.types)
$(call lints,tidy,$(OTHER_C_FILES),.clang-tidy $(filter %.h,$(C_FILES)) | $(GENERATED))
$(call lints,shell,$(SHELL_FILES))
$(call lints,doc,$(PUBLIC_HEADERS))
$(call lints,rst,$(call sources,*.rst))
$(call lints_together,js,,$(PAGE_MODULES) tests/system/chdb-server.js utils/wattrctl/profile/flame.js, \
	utils/page/scripts/.eslintrc.json)
$(call lints_together,script,,$(PAGE_SCRIPT))
$(call lints_together,python,,$(call sources,*.py))
$(call lints_together,types,,$(wildcard lib/bindings/python/wattr/*.py*))
$(call lints_together,gofmt,,$(GO_FILES))
$(call lints,vet,$(GO_MODULES:%=%/go.mod),$(GO_FILES))
$(call lints,ruby,$(call sources,*.rb))

$(foreach part,$(filter-out lib/bindings/ lib/include/,$(wildcard lib/*/ lib/bindings/*/ utils/*/)), \
	$(if $(filter $(B)/obj/$(part)%,$(OBJECTS)), \
		$(call lints_together,circles,$(part),$(sort $(filter $(B)/obj/$(part)%,$(OBJECTS))))))

run-lint: all $(OBJECTS)
	$(Q)for extension in $(B)/postgresql-*/wattr.so; do \
		[ ! -e $$extension ] || tests/find-circles $${extension%/*}/*.o || exit; done
$(OBJECTS): .clang-tidy

# The oldest kernel and the newest take different branches of compat.h.  Sparse only
# warns, so any output is a failure.
ifneq ($(wildcard kmod/Kbuild),)
run-lint: $(B)/kmod/6.1/checked $(B)/kmod/6.12/checked
endif
$(B)/kmod/%/checked: $(B)/kmod/%/kernel $(KMOD_SOURCES)
	@$(call link_kmod,$(@D))
	$(Q)! { tests/vm/kbuild $* $(@D) W=1 'KCFLAGS=-Werror -g0' \
		$(if $(filter 6.12,$*),C=2) 2>&1 || echo "kbuild failed for $*"; } | grep .
	@touch $@

endif
