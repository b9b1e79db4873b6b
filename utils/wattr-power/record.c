// SPDX-License-Identifier: GPL-2.0-or-later
/* wattr-power record */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "alloc.h"
#include "command.h"
#include "number.h"
#include "sampler.h"
#include "settings.h"
#include "text.h"
#include "ticker.h"
#include "timestamp.h"

static const char usage[] =
	"Usage: wattr-power record [--config FILE] [--output FILE.csv] [--duration 2h]\n"
	"\n"
	"Write the sensors to a CSV file that 'train' reads, until interrupted.\n"
	"\n"
	"  --config FILE        default: " SETTINGS_PATH ", else the shipped one\n"
	"  --output FILE        a new file, in place of standard output\n"
	"  --duration DURATION  stop after this long\n"
	"  --samples N          stop after this many rows\n"
	"  --interval DURATION  in place of the configured one\n"
	"  --parts              keep the column of each CPU or file beside its aggregate\n";

struct request {
	char *config, *output;
	int64_t duration_ns, interval_ns;
	uint64_t samples;
	bool parts;
};

#define AT(member) offsetof(struct request, member)

static const struct config_key keys[] = { { "config", CONFIG_STRING, AT(config) },
					  { "output", CONFIG_STRING, AT(output) },
					  { "duration", CONFIG_DURATION, AT(duration_ns), 1e7 },
					  { "samples", CONFIG_UINT, AT(samples), 1 },
					  { "interval", CONFIG_DURATION, AT(interval_ns),
					    MIN_INTERVAL_NS, MAX_INTERVAL_NS },
					  { "parts", CONFIG_BOOL, AT(parts) },
					  {} };

static void write_row(const struct sampler *sampler, bool parts, bool header)
{
	char time[TIMESTAMP_BYTES], number[NUMBER_BYTES];

	fputs(header ? TIME_HEADING : timestamp_format(time, sampler->time_ns), stdout);
	for (size_t i = 0; i < sampler->count; i++) {
		if (sampler->channels[i].part && sampler->channels[i].aggregated && !parts)
			continue;
		putchar(',');
		if (header)
			text_write_csv(stdout, sampler->channels[i].name);
		else if (isfinite(sampler->values[i]))
			fputs(number_format(number, sampler->values[i]), stdout);
	}
	putchar('\n');
}

static void write_samples(struct sampler *sampler, struct ticker *ticker,
			  const struct request *request)
{
	bool parts = request->parts;

	write_row(sampler, parts, true);
	/* Each row is flushed, so that a crash costs one at most. */
	for (uint64_t rows = 1; !fflush(stdout) && sampler_wait(sampler, ticker); rows++) {
		sampler_tick(sampler);
		write_row(sampler, parts, false);
		if (rows == request->samples ||
		    (request->duration_ns &&
		     (int64_t)(rows + ticker->missed) * ticker->interval_ns >=
			     request->duration_ns))
			break;
	}
}

/* Never overwrites: repeating a command must not destroy hours of recording. */
static void redirect_output(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);

	if (fd < 0 && errno == EEXIST)
		die("%s exists; remove it, or choose another name", path);
	if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
		die("cannot create %s: %m", path);
	if (fd != STDOUT_FILENO)
		close(fd);
}

int command_record(int argc, char **argv)
{
	struct request request = { 0 };
	struct settings settings;
	struct sampler sampler;
	struct ticker ticker;

	command_parse(argc, argv, keys, &request, NULL, usage);
	settings_read(&settings, request.config);
	sampler_open(&sampler, &settings.sampling);
	if (request.output)
		redirect_output(request.output);
	sampler_baseline(&sampler);
	ticker_start(&ticker, request.interval_ns ?: settings.sampling.interval_ns);
	write_samples(&sampler, &ticker, &request);
	if (ferror(stdout))
		exit(EXIT_FAILURE);
	sampler_close(&sampler);
	settings_free(&settings);
	free(request.config);
	free(request.output);
	return EXIT_SUCCESS;
}
