// SPDX-License-Identifier: GPL-2.0-or-later
#include "listener.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "alloc.h"
#include "number.h"

char *listener_host(const char *address)
{
	bool bracketed = *address == '[';

	return xstrndup(address + bracketed, strcspn(address + bracketed, bracketed ? "]" : ":"));
}

static char *resolve_address(const char *address, struct addrinfo **found)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	size_t length = colon ? colon - address : 0;
	char *host = listener_host(colon ? address : "");
	bool only_host = length == strlen(host) + (*address == '[' ? strlen("[]") : 0);
	uint64_t number;
	int error;

	if (number_parse_u64(port, &number) || number > UINT16_MAX || !only_host) {
		free(host);
		return xasprintf(
			"cannot listen on '%s': expected ADDRESS:PORT, such as 127.0.0.1:9000 or [::1]:9000",
			address);
	}
	error = getaddrinfo(*host ? host : "127.0.0.1", port, &hints, found);
	free(host);
	return error ? xasprintf("cannot listen on '%s': %s", address, gai_strerror(error)) : NULL;
}

char *listener_check(const char *address)
{
	struct addrinfo *found = NULL;
	char *error = resolve_address(address, &found);

	if (found)
		freeaddrinfo(found);
	return error;
}

static void describe_bound_address(struct listener *listener)
{
	struct sockaddr_storage bound = { 0 };
	socklen_t size = sizeof(bound);
	char host[64] = "", port[8] = "";
	bool six;

	getsockname(listener->fd, (struct sockaddr *)&bound, &size);
	getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	six = bound.ss_family == AF_INET6;
	snprintf(listener->address, sizeof(listener->address), "%s%s%s:%s", six ? "[" : "", host,
		 six ? "]" : "", port);
	if (!strcmp(host, "0.0.0.0") || !strcmp(host, "::"))
		snprintf(listener->local_address, sizeof(listener->local_address), "%s:%s",
			 six ? "[::1]" : "127.0.0.1", port);
	else
		memcpy(listener->local_address, listener->address, sizeof(listener->address));
	listener->loopback = !strncmp(host, "127.", 4) || !strcmp(host, "::1");
}

char *listener_open(struct listener *listener, const char *address)
{
	struct addrinfo *found = NULL;
	char *error = resolve_address(address, &found);
	int on = 1, fd;

	if (!found)
		return error;
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, SOMAXCONN)) {
		error = xasprintf("cannot listen on '%s': %m", address);
		if (fd >= 0)
			close(fd);
	} else {
		listener->fd = fd;
		describe_bound_address(listener);
	}
	freeaddrinfo(found);
	return error;
}
