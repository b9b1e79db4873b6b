// SPDX-License-Identifier: GPL-2.0-only
/* The order of eviction, on trees that the test builds. */
#include "kernel.h"
#include "unit.h"

#include "../../kmod/evict.c"

static struct wattr_row rows[4000];
static unsigned int nr_rows;

static struct wattr_row *add(struct wattr_row *parent, u64 cpu_ns)
{
	struct wattr_row *row = &rows[nr_rows++];

	*row = (struct wattr_row){ .parent = parent, .tag = 1 };
	row->children = (struct list_head){ &row->children, &row->children };
	if (parent) {
		list_add_tail(&row->sibling, &parent->children);
		parent->nr_children++;
		row->touched = ++parent->births;
	}
	for (struct wattr_row *above = row; above; above = above->parent) {
		above->subtree_rows++;
		above->subtree_cpu_ns += cpu_ns;
	}
	return row;
}

static struct wattr_row *add_branch(struct wattr_row *parent, int leaves, u64 each_ns)
{
	struct wattr_row *branch = add(parent, 0);

	while (leaves--)
		add(branch, each_ns);
	return branch;
}

void wattr_tree_remove(struct wattr_row *row)
{
	ck_assert_uint_eq(row->nr_children, 0);
	list_del(&row->sibling);
	row->parent->nr_children--;
	for (struct wattr_row *above = row; above; above = above->parent)
		above->subtree_rows--;
}

static void evict(struct wattr_row *top, u32 count, struct wattr_row *spared)
{
	wattr_evict_begin();
	wattr_evict_spare(spared);
	wattr_evict_rows(top, count);
}

START_TEST(the_largest_branch_gives_however_dear_its_rows)
{
	struct wattr_row *root = add(NULL, 0);
	struct wattr_row *small = add_branch(root, 50, 1), *large = add_branch(root, 500, 1000000);

	evict(root, 400, NULL);
	ck_assert_uint_eq(small->nr_children, 50);
	ck_assert_uint_eq(large->nr_children, 100);
}
END_TEST

START_TEST(equal_floods_give_alike)
{
	struct wattr_row *root = add(NULL, 0);
	struct wattr_row *first = add_branch(root, 800, 1), *second = add_branch(root, 800, 1000);

	evict(root, 800, NULL);
	ck_assert_uint_eq(first->nr_children + second->nr_children, 800);
	ck_assert_uint_le(first->nr_children - 360, 80);
}
END_TEST

START_TEST(a_parents_leaves_count_as_one_branch)
{
	struct wattr_row *root = add(NULL, 0), *tenant = add_branch(root, 50, 1);

	for (int i = 0; i < 500; i++)
		add(root, 1000000);
	evict(root, 400, NULL);
	ck_assert_uint_eq(tenant->nr_children, 50);
	ck_assert_uint_eq(root->nr_children, 101);
}
END_TEST

START_TEST(cheap_rows_go_before_dear_ones_and_new_ones_last)
{
	struct wattr_row *root = add(NULL, 0), *dear = add(root, 1000000), *unused;

	for (int i = 0; i < 100; i++)
		add(root, 1000);
	unused = add(root, 0);
	evict(root, 60, NULL);
	ck_assert_uint_eq(dear->subtree_rows, 1);
	evict(root, 41, NULL);
	ck_assert_uint_eq(unused->subtree_rows, 1);
	ck_assert_uint_eq(root->nr_children, 1);
}
END_TEST

START_TEST(a_dear_row_goes_in_the_end_if_it_stays_idle)
{
	struct wattr_row *root = add(NULL, 0), *dear = add(root, 16000);
	int births = 0;

	for (; dear->subtree_rows; births++) {
		ck_assert_int_lt(births, 3000);
		add(root, 1000);
		evict(root, root->nr_children > 20, NULL);
	}
	ck_assert_int_gt(births, 8 * 20);
}
END_TEST

START_TEST(any_tree_gives_what_is_asked_and_keeps_what_is_spared)
{
	struct wattr_row *root = add(NULL, 0), *spared;
	uint64_t state = _i;

	while (nr_rows < 2000)
		add(&rows[unit_random(&state) % nr_rows >> unit_random(&state) % 8],
		    unit_random(&state) >> (unit_random(&state) % 40 + 24));
	spared = &rows[1999];
	evict(root, 500, spared);
	ck_assert_uint_le(root->subtree_rows, 1500);
	ck_assert_uint_ge(root->subtree_rows, 1450);
	evict(root, 2000, spared);
	for (u32 size = 1; spared; spared = spared->parent)
		ck_assert_uint_eq(spared->subtree_rows, size++);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, the_largest_branch_gives_however_dear_its_rows);
	tcase_add_test(tests, equal_floods_give_alike);
	tcase_add_test(tests, a_parents_leaves_count_as_one_branch);
	tcase_add_test(tests, cheap_rows_go_before_dear_ones_and_new_ones_last);
	tcase_add_test(tests, a_dear_row_goes_in_the_end_if_it_stays_idle);
	tcase_add_loop_test(tests, any_tree_gives_what_is_asked_and_keeps_what_is_spared, 1, 3);
}
