# SPDX-License-Identifier: GPL-2.0-or-later

SEES_utils/wattr-containers := utils/container $(SEES_utils/container)

all: $(B)/bin/wattr-containers
$(call program,$(B)/bin/wattr-containers,utils/wattr-containers/main.c,json-c sqlite3, \
	$(LIBCONTAINER) $(LABEL_LIBS))
$(call installs,755,$(B)/bin/wattr-containers,$(BINDIR)/wattr-containers)
$(call manual,wattr-containers.8)
$(call service,wattr-containers)
