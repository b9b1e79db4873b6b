// SPDX-License-Identifier: GPL-2.0-or-later
#include "prom.h"

#include <math.h>
#include <stdbool.h>

#include "number.h"
#include "text.h"

void prom_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static const char *format_value(char buffer[NUMBER_BYTES], double value)
{
	if (isnan(value))
		return "NaN";
	if (isinf(value))
		return value > 0 ? "+Inf" : "-Inf";
	return number_format(buffer, value);
}

void prom_sample(FILE *out, const char *name, const struct prom_label *labels, size_t count,
		 double value)
{
	char buffer[NUMBER_BYTES];
	bool opened = false;

	fputs(name, out);
	for (size_t i = 0; i < count; i++) {
		if (!labels[i].value)
			continue;
		fprintf(out, "%c%s=", opened ? ',' : '{', labels[i].name);
		text_write_label(out, labels[i].value);
		opened = true;
	}
	fprintf(out, "%s %s\n", opened ? "}" : "", format_value(buffer, value));
}

void prom_single(FILE *out, const char *name, const char *type, const char *help, double value)
{
	prom_family(out, name, type, help);
	prom_sample(out, name, NULL, 0, value);
}
