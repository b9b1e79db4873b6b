// SPDX-License-Identifier: GPL-2.0-or-later
#include "forest-tree.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"

static bool skip(const char **at, const char *text)
{
	if (strncmp(*at, text, strlen(text)))
		return false;
	*at += strlen(text);
	return true;
}

static bool take_index(const char **at, const char *before, size_t least, size_t limit,
		       uint32_t *index)
{
	unsigned long value;

	if (!skip(at, before))
		return false;
	value = strtoul(*at, (char **)at, 10);
	*index = value;
	return value >= least && value < limit;
}

static bool take_value(const char **at, const char *before, float *value)
{
	if (!skip(at, before))
		return false;
	*value = strtof(*at, (char **)at);
	return !isnan(*value);
}

/* "3:leaf=0.25", or "0:[f7<1.5] yes=1,no=2,missing=1".  Children come later, so a walk ends. */
static bool parse_line(const char *at, struct tree_node *nodes, size_t count, size_t columns)
{
	struct tree_node *node;
	uint32_t self;

	if (!take_index(&at, "", 0, count, &self))
		return false;
	node = &nodes[self];
	return take_value(&at, ":leaf=", &node->value) ||
	       (take_index(&at, ":[f", 0, columns, &node->column) &&
		take_value(&at, "<", &node->value) &&
		take_index(&at, "] yes=", self + 1, count, &node->below) &&
		take_index(&at, ",no=", self + 1, count, &node->above) &&
		take_index(&at, ",missing=", self + 1, count, &node->missing));
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return line + strspn(line, "\n");
}

struct tree_node *tree_parse(const char *dump, size_t columns)
{
	struct tree_node *nodes;
	size_t count = 1;

	/* Pruning leaves holes in the numbering. */
	for (const char *line = dump; *line; line = next_line(line)) {
		size_t self = strtoul(line, NULL, 10);

		if (self >= count && self < INT32_MAX)
			count = self + 1;
	}
	nodes = xcalloc(count, sizeof(*nodes));
	for (const char *line = dump; *line; line = next_line(line)) {
		if (!parse_line(line, nodes, count, columns)) {
			free(nodes);
			return NULL;
		}
	}
	return nodes;
}

float tree_walk(const struct tree_node *nodes, const float *features)
{
	const struct tree_node *node = nodes;

	while (node->below) {
		float value = features[node->column];

		if (isnan(value))
			node = &nodes[node->missing];
		else
			node = &nodes[value < node->value ? node->below : node->above];
	}
	return node->value;
}
