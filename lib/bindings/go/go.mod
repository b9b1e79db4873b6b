// SPDX-License-Identifier: MIT

module wattr.invalid/wattr

go 1.19
