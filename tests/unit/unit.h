/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef WATTR_TESTS_UNIT_H
#define WATTR_TESTS_UNIT_H

#include <check.h>
#include <stdint.h>

/* Each suite defines this, with one tcase_add_test() for each test. */
void unit_add_tests(TCase *tests);

/* SplitMix64, so that a seed gives the same run with every C library. */
static inline uint64_t unit_random(uint64_t *state)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

#endif
