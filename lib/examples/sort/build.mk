# SPDX-License-Identifier: MIT

all: $(B)/bin/example-sort
$(call program,$(B)/bin/example-sort,$(wildcard lib/examples/sort/*.c),,$(LIBWATTR))
