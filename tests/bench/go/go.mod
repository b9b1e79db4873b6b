// SPDX-License-Identifier: GPL-2.0-or-later

module wattr.invalid/bench

go 1.19

require wattr.invalid/wattr v0.0.0

replace wattr.invalid/wattr => ../../../lib/bindings/go
