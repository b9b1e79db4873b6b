// SPDX-License-Identifier: GPL-2.0-or-later
#include "shape.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "duration.h"

/* Deltas grow with the time between samples, so a model only fits the step that it learnt. */
#define STEP_TOLERANCE 0.1

static bool is_listed(char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(names[i], name))
			return true;
	return false;
}

char *shape_normalize(struct shape *shape)
{
	struct config_list *inputs = &shape->inputs;
	size_t kept = 0;

	if (inputs->count > MAX_INPUTS)
		return xasprintf("%zu inputs are over the limit of %d", inputs->count, MAX_INPUTS);
	if (!shape->ahead && is_listed(inputs->items, inputs->count, shape->target))
		return xasprintf("an estimate cannot have its target '%s' among its inputs",
				 shape->target);
	for (size_t i = 0; i < inputs->count; i++) {
		if (!strcmp(inputs->items[i], shape->target) ||
		    is_listed(inputs->items, kept, inputs->items[i]))
			free(inputs->items[i]);
		else
			inputs->items[kept++] = inputs->items[i];
	}
	inputs->count = kept;
	return shape_series_count(shape) ? NULL : xstrdup("an estimate needs at least one input");
}

char *shape_mismatch(const struct shape *model, const struct shape *wanted)
{
	char had[DURATION_BYTES], has[DURATION_BYTES];

	if (strcmp(model->target, wanted->target))
		return xasprintf("its target is '%s', not '%s'", model->target, wanted->target);
	for (size_t i = 0; i < model->inputs.count; i++)
		if (!is_listed(wanted->inputs.items, wanted->inputs.count, model->inputs.items[i]))
			return xasprintf("it needs the input '%s'", model->inputs.items[i]);
	for (size_t i = 0; i < wanted->inputs.count; i++)
		if (!is_listed(model->inputs.items, model->inputs.count, wanted->inputs.items[i]))
			return xasprintf("it was trained without the input '%s'",
					 wanted->inputs.items[i]);
	if (model->window != wanted->window)
		return xasprintf("its window is %" PRIu64 ", not %" PRIu64, model->window,
				 wanted->window);
	if (model->ahead != wanted->ahead)
		return xasprintf("it predicts %" PRIu64 " ahead, not %" PRIu64, model->ahead,
				 wanted->ahead);
	if (fabs((double)wanted->step_ns / (double)model->step_ns - 1) > STEP_TOLERANCE)
		return xasprintf("it was trained on samples %s apart, not %s",
				 duration_format(had, model->step_ns),
				 duration_format(has, wanted->step_ns));
	return NULL;
}

void shape_copy(struct shape *to, const struct shape *from)
{
	*to = *from;
	to->target = xstrdup(from->target);
	to->inputs = (struct config_list){ 0 };
	for (size_t i = 0; i < from->inputs.count; i++)
		*XAPPEND(to->inputs.items, to->inputs.count) = xstrdup(from->inputs.items[i]);
}

void shape_free(struct shape *shape)
{
	free(shape->target);
	config_list_free(&shape->inputs);
}

size_t shape_series_count(const struct shape *shape)
{
	return shape->inputs.count + (shape->ahead > 0);
}

const char *shape_series_name(const struct shape *shape, size_t series)
{
	return series < shape->inputs.count ? shape->inputs.items[series] : shape->target;
}
