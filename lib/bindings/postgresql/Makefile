# SPDX-License-Identifier: MIT
#
# By itself, this builds against an installed libwattr.  The top Makefile passes its own.

PG_CONFIG ?= pg_config
WATTR_CFLAGS ?= $(shell pkg-config --cflags wattr)
WATTR_LIBS ?= $(shell pkg-config --libs wattr)

MODULE_big = wattr
OBJS = admit.o budget.o children.o comment.o comment-pairs.o cursor.o encoding.o free.o \
	grace.o guard.o holder.o identity.o interrupt.o labels.o leftover.o limit.o main.o normalise.o pace.o \
	process.o session.o settings.o shared.o statement.o text.o timing.o token.o view.o watcher.o
EXTENSION = wattr
DATA = wattr--1.1.sql wattr--1.0--1.1.sql wattr--1.1--1.2.sql
PG_CPPFLAGS = $(WATTR_CFLAGS)
SHLIB_LINK = $(WATTR_LIBS)

# The JIT has nothing to inline here.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): budget.h compat.h extension.h
