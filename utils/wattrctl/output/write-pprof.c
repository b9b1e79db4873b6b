// SPDX-License-Identifier: GPL-2.0-or-later
/* Each node of the tree is a function, a location, and a sample of its own counters. */
#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#include "alloc.h"
#include "column.h"
#include "message.h"
#include "text.h"
#include "tree.h"
#include "writer.h"

#include "pprof.pb-c.c"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct frame {
	Pprof__Function function; /* first, so that the profile's pointer frees all */
	Pprof__Location location;
	Pprof__Line line;
	Pprof__Sample sample;
	uint64_t numbers[]; /* the sample's values, and then its stack */
};

struct builder {
	Pprof__Profile profile;
	Pprof__ValueType types[WATTR_MAX_COUNTERS];
	const struct pprof_value *values;
};

/* Takes @text over. */
static int64_t add_string(Pprof__Profile *profile, char *text)
{
	*XAPPEND(profile->strings, profile->n_strings) = text;
	return profile->n_strings - 1;
}

static void add_type(struct builder *builder, const struct pprof_value *value)
{
	static const char *const units[] = {
		[WATTR_UNIT_COUNT] = "count",
		[WATTR_UNIT_NS] = "nanoseconds",
		[WATTR_UNIT_BYTES] = "bytes",
		[WATTR_UNIT_UJ] = "microjoules",
	};
	Pprof__Profile *profile = &builder->profile;
	Pprof__ValueType *type = &builder->types[profile->n_sample_types];

	pprof__value_type__init(type);
	type->type = add_string(profile, xstrdup(value->name));
	type->unit = add_string(profile, xstrdup(units[value->unit]));
	if (value->is_default)
		profile->default_sample_type = type->type;
	*XAPPEND(profile->sample_types, profile->n_sample_types) = type;
}

static void add_sample(struct builder *builder, struct frame *frame, const struct tree *node)
{
	Pprof__Profile *profile = &builder->profile;
	Pprof__Sample *sample = &frame->sample;
	bool any = false;

	pprof__sample__init(sample);
	sample->values = (int64_t *)frame->numbers;
	sample->n_values = profile->n_sample_types;
	for (size_t i = 0; i < sample->n_values; i++) {
		uint64_t value = node->own[builder->values[i].index];

		sample->values[i] = value;
		any |= value != 0;
	}
	sample->location_ids = frame->numbers + sample->n_values;
	for (; node->parent; node = node->parent)
		sample->location_ids[sample->n_location_ids++] = node->serial;
	if (any)
		*XAPPEND(profile->samples, profile->n_samples) = sample;
}

static void add_children(struct builder *builder, const struct tree *parent, size_t depth)
{
	Pprof__Profile *profile = &builder->profile;

	for (size_t i = 0; i < parent->nr_children; i++) {
		const struct tree *node = parent->children[i];
		size_t numbers = profile->n_sample_types + depth;
		struct frame *frame =
			xcalloc(1, sizeof(*frame) + numbers * sizeof(*frame->numbers));

		pprof__function__init(&frame->function);
		pprof__location__init(&frame->location);
		pprof__line__init(&frame->line);
		frame->function.id = node->serial;
		frame->function.name = add_string(profile, text_terminal(node->frame));
		frame->line.function_id = node->serial;
		frame->location.id = node->serial;
		frame->location.mapping_id = profile->mapping->id;
		frame->location.line = &frame->line;
		*XAPPEND(profile->functions, profile->n_functions) = &frame->function;
		*XAPPEND(profile->locations, profile->n_locations) = &frame->location;
		add_sample(builder, frame, node);
		add_children(builder, node, depth + 1);
	}
}

static void write_gzip(const uint8_t *data, size_t size, FILE *out)
{
	z_stream stream = { .next_in = data, .avail_in = size };
	uint8_t buffer[BUFSIZ];
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		status = deflate(&stream, Z_FINISH);
		fwrite(buffer, 1, sizeof(buffer) - stream.avail_out, out);
	}
	if (status != Z_STREAM_END)
		die("cannot compress the profile: %s", zError(status));
	deflateEnd(&stream);
}

static void free_profile(Pprof__Profile *profile)
{
	for (size_t i = 0; i < profile->n_strings; i++)
		free(profile->strings[i]);
	for (size_t i = 0; i < profile->n_functions; i++)
		free(profile->functions[i]);
	free(profile->strings);
	free(profile->functions);
	free(profile->locations);
	free(profile->samples);
	free(profile->sample_types);
}

void write_pprof_tree(const struct tree *tree, const struct pprof_value *values, size_t nr_values,
		      const struct wattr_snapshot *span, FILE *out)
{
	struct builder builder = { PPROF__PROFILE__INIT, .values = values };
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	Pprof__Profile *profile = &builder.profile;
	uint8_t *packed;

	add_string(profile, xstrdup(""));
	mapping.id = 1;
	mapping.file_name = add_string(profile, xstrdup("wattr"));
	mapping.has_functions = true;
	profile->mapping = &mapping;
	for (size_t i = 0; i < nr_values; i++)
		add_type(&builder, &values[i]);
	profile->time_ns = wattr_snapshot_figure(span, WATTR_FIGURE_FROM_NS);
	profile->duration_ns = column_span_ns(span);
	add_children(&builder, tree, 1);

	packed = xcalloc(pprof__profile__get_packed_size(profile), 1);
	write_gzip(packed, pprof__profile__pack(profile, packed), out);
	free(packed);
	free_profile(profile);
}

void write_pprof(const struct view *view, const struct wattr_snapshot *selected, FILE *out)
{
	struct pprof_value values[WATTR_MAX_COUNTERS];
	struct tree *tree = view_tree(view, selected);
	int sorted = view_sort_counter(view);
	size_t count = 0;

	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++) {
		const struct wattr_quantity *quantity = wattr_counter_describe(counter);

		if (!column_in_use(selected, counter) && counter != sorted)
			continue;
		if (wattr_snapshot_total(selected, counter) > INT64_MAX)
			message("the sum of %s is too large for a profile, and is left out",
				quantity->key);
		else
			values[count++] =
				(struct pprof_value){ quantity->name, quantity->unit, counter,
						      counter == WATTR_CPU_NS ||
							      counter == sorted };
	}
	write_pprof_tree(tree, values, count, selected, out);
	tree_free(tree);
}
