/* SPDX-License-Identifier: MIT */
/*
 * libwattr: charge CPU time to tags, and read the result.
 *
 * Errors are negative errno values.  The library never prints or exits.
 */
#ifndef WATTR_H
#define WATTR_H

#include <wattr/tag.h>

#include <wattr/snapshot.h>

#include <wattr/account.h>
#include <wattr/budget.h>
#include <wattr/call.h>
#include <wattr/latency.h>

#endif
