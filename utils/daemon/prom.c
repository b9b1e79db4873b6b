// SPDX-License-Identifier: GPL-2.0-or-later
#include "prom.h"

#include <math.h>

#include "number.h"
#include "text.h"

void prom_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

struct prom_line prom_begin(FILE *out, const char *name)
{
	fputs_unlocked(name, out);
	return (struct prom_line){ out };
}

void prom_add_label(struct prom_line *line, const char *name, const char *value)
{
	if (!value)
		return;
	putc_unlocked(line->has_labels ? ',' : '{', line->out);
	fputs_unlocked(name, line->out);
	putc_unlocked('=', line->out);
	text_write_label(line->out, value);
	line->has_labels = true;
}

void prom_add_saved_labels(struct prom_line *line, const char *saved)
{
	fputs_unlocked(saved, line->out);
	line->has_labels = *saved;
}

static void end_line(struct prom_line *line, const char *value)
{
	if (line->has_labels)
		putc_unlocked('}', line->out);
	putc_unlocked(' ', line->out);
	fputs_unlocked(value, line->out);
	putc_unlocked('\n', line->out);
}

void prom_end(struct prom_line *line, double value)
{
	char buffer[NUMBER_BYTES];

	if (isnan(value))
		end_line(line, "NaN");
	else if (isinf(value))
		end_line(line, value > 0 ? "+Inf" : "-Inf");
	else
		end_line(line, number_format(buffer, value));
}

void prom_end_exact(struct prom_line *line, prom_total_t value, int decimals)
{
	char text[48], *start = text + sizeof(text);

	*--start = '\0';
	for (int place = -decimals; value || place <= 0; place++) {
		/* Dividing 64 bits is far cheaper. */
		prom_total_t tenth = value >> 64 ? value / 10 : (uint64_t)value / 10;

		if (!place && decimals)
			*--start = '.';
		*--start = '0' + (int)(value - 10 * tenth);
		value = tenth;
	}
	end_line(line, start);
}

void prom_sample(FILE *out, const char *name, const struct prom_label *labels, size_t count,
		 double value)
{
	struct prom_line line = prom_begin(out, name);

	for (size_t i = 0; i < count; i++)
		prom_add_label(&line, labels[i].name, labels[i].value);
	prom_end(&line, value);
}

void prom_single(FILE *out, const char *name, const char *type, const char *help, double value)
{
	prom_family(out, name, type, help);
	prom_sample(out, name, NULL, 0, value);
}
