# SPDX-License-Identifier: MIT

SEES_lib/examples/sort := lib/include
all: $(B)/bin/example-sort
$(call program,$(B)/bin/example-sort,$(wildcard lib/examples/sort/*.c),,$(LIBWATTR))
