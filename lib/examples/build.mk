# SPDX-License-Identifier: MIT

include $(wildcard lib/examples/*/build.mk)
