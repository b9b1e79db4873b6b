// SPDX-License-Identifier: GPL-2.0-or-later
#include "mqtt.h"

#include <errno.h>
#include <limits.h>
#include <mosquitto.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc.h"
#include "duration.h"
#include "file.h"
#include "timestamp.h"

#define PLAIN_PORT 1883
#define TLS_PORT 8883
#define KEEPALIVE_S 30
#define BATCH_TICKS 256
#define FIRST_RETRY_MS 250
#define LAST_RETRY_MS 8000
#define STOP_WITHIN_S 2

struct mqtt {
	const struct mqtt_settings *settings;
	struct backlog *backlog;
	char *prefix, *password;
	int port, wake_fd;
	pthread_t thread;
	atomic_bool stopping, connected;
	atomic_uint_least64_t messages, dropped_ticks;

	struct mosquitto *client;
	uint64_t delivered; /* the first tick that the broker has not acknowledged */
	uint64_t sent;	    /* the first tick that has not been sent */
	size_t unacknowledged;
	int refusal, retry_ms;
	bool complained;
};

static void on_connect(struct mosquitto *client, void *context, int refusal)
{
	struct mqtt *mqtt = context;

	mqtt->refusal = refusal;
	if (refusal)
		return;
	message("connected to the MQTT broker %s:%d", mqtt->settings->host, mqtt->port);
	mqtt->connected = true;
	mqtt->complained = false;
	mqtt->retry_ms = FIRST_RETRY_MS;
}

static void on_publish(struct mosquitto *client, void *context, int id)
{
	struct mqtt *mqtt = context;

	mqtt->messages++;
	mqtt->unacknowledged--;
}

static int send_channel(struct mqtt *mqtt, size_t index)
{
	const struct channel *channel = &mqtt->backlog->channels[index];
	struct reading readings[BATCH_TICKS];
	char *topic, *payload;
	size_t count, size;
	int result;

	pthread_mutex_lock(&mqtt->backlog->lock);
	count = backlog_read(mqtt->backlog, index, mqtt->delivered, mqtt->sent, readings);
	pthread_mutex_unlock(&mqtt->backlog->lock);
	if (!count)
		return MOSQ_ERR_SUCCESS;
	topic = mqtt_topic(mqtt->prefix, channel);
	payload = mqtt_payload(mqtt->settings, channel, readings, count, &size);
	mqtt->unacknowledged++;
	result = mosquitto_publish(mqtt->client, NULL, topic, (int)size, payload,
				   (int)mqtt->settings->qos, false);
	free(topic);
	free(payload);
	return result;
}

/* Moves past what has left the backlog.  Returns how many ticks are waiting. */
static uint64_t count_unsent_ticks(struct mqtt *mqtt)
{
	uint64_t first, end;

	pthread_mutex_lock(&mqtt->backlog->lock);
	first = mqtt->backlog->first;
	end = mqtt->backlog->end;
	pthread_mutex_unlock(&mqtt->backlog->lock);
	if (mqtt->delivered < first) {
		mqtt->dropped_ticks += first - mqtt->delivered;
		mqtt->delivered = first;
		mqtt->sent = first;
	}
	return end - mqtt->delivered;
}

static int send_batch(struct mqtt *mqtt, uint64_t ticks)
{
	int result = MOSQ_ERR_SUCCESS;

	mqtt->sent = mqtt->delivered + MIN(ticks, BATCH_TICKS);
	for (size_t i = 0; i < mqtt->backlog->width && !result; i++)
		result = send_channel(mqtt, i);
	return result;
}

/* Not mosquitto_loop(): its select() fails on the high descriptors of a machine with many CPUs. */
static int exchange_packets(struct mqtt *mqtt, int64_t wait_ns)
{
	struct pollfd fds[] = {
		{ mosquitto_socket(mqtt->client),
		  POLLIN | (mosquitto_want_write(mqtt->client) ? POLLOUT : 0) },
		{ mqtt->wake_fd, POLLIN },
	};
	int result = MOSQ_ERR_SUCCESS;
	eventfd_t wakes;

	poll(fds, ARRAY_SIZE(fds), (int)howmany(MIN(MAX(wait_ns, 0), NS_PER_SECOND), NS_PER_MS));
	if (fds[1].revents)
		eventfd_read(mqtt->wake_fd, &wakes);
	if (fds[0].revents & ~POLLOUT)
		result = mosquitto_loop_read(mqtt->client, 1);
	if (!result && mosquitto_want_write(mqtt->client))
		result = mosquitto_loop_write(mqtt->client, 1);
	return result ?: mosquitto_loop_misc(mqtt->client);
}

/* Returns the error that ended the connection, or 0 when it is time to stop. */
static int send_until_disconnected(struct mqtt *mqtt)
{
	int64_t due_ns = 0;
	int result = MOSQ_ERR_SUCCESS;

	while (!result) {
		int64_t now_ns = timestamp_now(CLOCK_MONOTONIC);
		bool stopping = mqtt->stopping;
		uint64_t ticks;

		if (!mqtt->connected || mqtt->unacknowledged) {
			result = exchange_packets(mqtt, NS_PER_SECOND);
			continue;
		}
		mqtt->delivered = mqtt->sent;
		ticks = count_unsent_ticks(mqtt);
		if (stopping && !ticks)
			return mosquitto_disconnect(mqtt->client);
		if (stopping || now_ns >= due_ns) {
			due_ns = ticks > BATCH_TICKS ? now_ns : now_ns + mqtt->settings->batch_ns;
			result = send_batch(mqtt, ticks);
		} else {
			result = exchange_packets(mqtt, due_ns - now_ns);
		}
	}
	return result;
}

/* A new client each time, so that the backlog is the only queue, and a bounded one. */
static int connect_and_serve(struct mqtt *mqtt)
{
	const struct mqtt_settings *settings = mqtt->settings;
	int result;

	mqtt->client = mosquitto_new(settings->client_id, true, mqtt);
	if (!mqtt->client)
		return MOSQ_ERR_ERRNO;
	mosquitto_connect_callback_set(mqtt->client, on_connect);
	mosquitto_publish_callback_set(mqtt->client, on_publish);
	mosquitto_int_option(mqtt->client, MOSQ_OPT_TCP_NODELAY, 1);
	result = mosquitto_username_pw_set(mqtt->client, settings->username, mqtt->password);
	if (!result && settings->ca_file)
		result = mosquitto_tls_set(mqtt->client, settings->ca_file, NULL, NULL, NULL, NULL);
	if (!result)
		result = mosquitto_connect(mqtt->client, settings->host, mqtt->port, KEEPALIVE_S);
	return result ?: send_until_disconnected(mqtt);
}

static void *run_client(void *context)
{
	struct mqtt *mqtt = context;

	do {
		int result = connect_and_serve(mqtt);

		if (result && !mqtt->complained)
			message("no MQTT broker at %s:%d, still trying: %s", mqtt->settings->host,
				mqtt->port,
				mqtt->refusal ? mosquitto_connack_string(mqtt->refusal) :
						mosquitto_strerror(result));
		mosquitto_destroy(mqtt->client);
		mqtt->complained = true;
		mqtt->connected = false;
		mqtt->refusal = 0;
		mqtt->unacknowledged = 0;
		mqtt->sent = mqtt->delivered;
		count_unsent_ticks(mqtt);
		if (!mqtt->stopping)
			poll(&(struct pollfd){ mqtt->wake_fd, POLLIN }, 1, mqtt->retry_ms);
		mqtt->retry_ms = MIN(2 * mqtt->retry_ms, LAST_RETRY_MS);
	} while (!mqtt->stopping);
	return NULL;
}

static void check_settings(struct mqtt *mqtt)
{
	const struct mqtt_settings *settings = mqtt->settings;

	if (mosquitto_pub_topic_check(mqtt->prefix) ||
	    mosquitto_validate_utf8(mqtt->prefix, (int)strlen(mqtt->prefix)))
		die("the MQTT prefix '%s' must be UTF-8 without '+' or '#'", mqtt->prefix);
	if (settings->ca_file && access(settings->ca_file, R_OK))
		die("cannot read %s: %m", settings->ca_file);
	if (!settings->password_file)
		return;
	if (!settings->username)
		die("an MQTT password_file needs a username");
	mqtt->password = file_read_line(settings->password_file);
	if (!mqtt->password)
		die("cannot read the password in %s: %m", settings->password_file);
}

struct mqtt *mqtt_start(const struct mqtt_settings *settings, struct backlog *backlog)
{
	struct mqtt *mqtt = xcalloc(1, sizeof(*mqtt));
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	mqtt->settings = settings;
	mqtt->backlog = backlog;
	mqtt->retry_ms = FIRST_RETRY_MS;
	mqtt->prefix = settings->prefix ? xstrdup(settings->prefix) : xasprintf("wattr/%s", host);
	mqtt->port = (int)settings->port;
	if (!mqtt->port)
		mqtt->port = settings->ca_file ? TLS_PORT : PLAIN_PORT;
	check_settings(mqtt);
	mosquitto_lib_init();
	mqtt->wake_fd = eventfd(0, EFD_CLOEXEC);
	if (mqtt->wake_fd >= 0)
		errno = pthread_create(&mqtt->thread, NULL, run_client, mqtt);
	if (errno)
		die("cannot start the MQTT client: %m");
	return mqtt;
}

bool mqtt_stop(struct mqtt *mqtt)
{
	struct timespec deadline;

	mqtt->stopping = true;
	eventfd_write(mqtt->wake_fd, 1);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += STOP_WITHIN_S;
	if (pthread_timedjoin_np(mqtt->thread, NULL, &deadline))
		return false;
	mosquitto_lib_cleanup();
	close(mqtt->wake_fd);
	free(mqtt->prefix);
	free(mqtt->password);
	free(mqtt);
	return true;
}

struct mqtt_status mqtt_status(struct mqtt *mqtt)
{
	return (struct mqtt_status){ mqtt->connected, mqtt->messages, mqtt->dropped_ticks };
}
