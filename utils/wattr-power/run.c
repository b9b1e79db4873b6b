// SPDX-License-Identifier: GPL-2.0-or-later
/* wattr-power run */
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "alloc.h"
#include "command.h"
#include "duration.h"
#include "pipeline.h"
#include "privilege.h"
#include "ticker.h"

static const char usage[] =
	"Usage: wattr-power run [--config FILE] [--listen ADDRESS:PORT]\n"
	"\n"
	"Sample the sensors, predict power, and publish both, until interrupted.\n"
	"\n"
	"  --config FILE          default: " SETTINGS_PATH ", else the shipped one\n"
	"  --listen ADDRESS:PORT  in place of the configured one (127.0.0.1:9471)\n";

struct request {
	char *config, *listen;
};

static const struct config_key keys[] = {
	{ "config", CONFIG_STRING, offsetof(struct request, config) },
	{ "listen", CONFIG_ADDRESS, offsetof(struct request, listen) },
	{}
};

static void build(struct pipeline *pipeline)
{
	const struct settings *settings = &pipeline->settings;
	char *error = NULL;

	sampler_open(&pipeline->sampler, settings);
	/* Root that asks for no other user would only lose its way to other users' files. */
	if (settings->user || geteuid())
		error = privilege_drop(settings->user, 0);
	if (error)
		die("%s", error);
	for (size_t i = 0; i < settings->regressor_count; i++) {
		struct regressor *regressor =
			regressor_new(&settings->regressors[i], settings, &pipeline->sampler);

		if (regressor)
			*XAPPEND(pipeline->regressors, pipeline->regressor_count) = regressor;
	}
	/* Reading a model takes many times the memory that keeping it does. */
	malloc_trim(0);
	history_init(&pipeline->history, &pipeline->sampler, settings);
}

static struct http_server *serve(struct pipeline *pipeline, const char *listen)
{
	const struct settings *settings = &pipeline->settings;
	const struct http_options options = {
		.listen = listen ?: settings->listen,
		.routes = pipeline_routes,
		.context = pipeline,
		.certificate_file = settings->certificate_file,
		.key_file = settings->key_file,
		.token_file = settings->token_file,
		.token_for_reading = settings->token_for_reading,
		.host_names = &settings->host_names,
	};
	char *error, interval[DURATION_BYTES];
	struct http_server *server = http_start(&options, &error);

	if (!server)
		die("%s", error);
	message("sampling every %s, listening on %s",
		duration_format(interval, settings->interval_ns), http_url(server));
	return server;
}

static void tick(struct pipeline *pipeline, const struct ticker *ticker)
{
	bool released;

	sampler_tick(&pipeline->sampler);
	pthread_mutex_lock(&pipeline->history.lock);
	for (size_t i = 0; i < pipeline->regressor_count; i++)
		regressor_tick(pipeline->regressors[i], &pipeline->sampler);
	released = history_add(&pipeline->history, &pipeline->sampler);
	for (size_t i = 0; released && i < pipeline->regressor_count; i++)
		regressor_release(pipeline->regressors[i]);
	pipeline->missed_ticks = ticker->missed;
	pthread_mutex_unlock(&pipeline->history.lock);
}

static void dismantle(struct pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline->regressor_count; i++)
		regressor_free(pipeline->regressors[i]);
	if (pipeline->mqtt && !mqtt_stop(pipeline->mqtt)) {
		message("leaving without waiting for the MQTT broker");
		_exit(EXIT_SUCCESS);
	}
	free(pipeline->regressors);
	history_free(&pipeline->history);
	sampler_close(&pipeline->sampler);
	settings_free(&pipeline->settings);
}

int command_run(int argc, char **argv)
{
	struct pipeline pipeline = { 0 };
	struct request request = { 0 };
	struct http_server *server;
	struct ticker ticker;

	command_parse(argc, argv, keys, &request, NULL, usage);
	settings_read(&pipeline.settings, request.config);
	signal(SIGPIPE, SIG_IGN);
	build(&pipeline);
	/* Loading models takes time, which the first deltas and watts should not span. */
	sampler_baseline(&pipeline.sampler);
	ticker_start(&ticker, pipeline.settings.interval_ns);
	if (pipeline.settings.mqtt.host)
		pipeline.mqtt = mqtt_start(&pipeline.settings.mqtt, &pipeline.history);
	server = serve(&pipeline, request.listen);
	while (ticker_wait(&ticker))
		tick(&pipeline, &ticker);
	http_stop(server);
	dismantle(&pipeline);
	free(request.config);
	free(request.listen);
	return EXIT_SUCCESS;
}
