// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes.h"

#include <dirent.h>
#include <fcntl.h>
#include <json.h>
#include <limits.h>
#include <pwd.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "file.h"
#include "number.h"
#include "text.h"

#define ID_BYTES 64
#define MAX_FILE_BYTES (32 << 20)
/* json-c takes up to 800 bytes for each. */
#define MAX_USERS_VALUES 150000
#define DATABASE_BUSY_MS 200

/* Whose files are being read. */
struct reader {
	const struct runtime_scan *scan;
	uid_t owner;
	/* Podman's bolt_state.db, while its storage is being read; or NULL. */
	char *state;
	size_t state_bytes;
};

typedef void entry_reader(const struct reader *reader, const char *directory, const char *name);

static void read_directory(const struct reader *reader, const char *directory, entry_reader *visit)
{
	DIR *entries = opendir(directory);
	const struct dirent *entry;

	if (!entries)
		return;
	while ((entry = readdir(entries)))
		if (*entry->d_name != '.')
			visit(reader, directory, entry->d_name);
	closedir(entries);
}

/* NULL if it cannot be read.  A user's link must not lead to a device, or to another's file. */
static char *read_owned_file(const struct reader *reader, const char *path, size_t *size)
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	char *text = NULL, *same;
	struct stat status;

	if (fd < 0)
		return NULL;
	same = xasprintf("/proc/self/fd/%d", fd);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    (!reader->owner || status.st_uid == reader->owner))
		text = file_read(same, MAX_FILE_BYTES, size);
	free(same);
	close(fd);
	return text;
}

/* A user's file must not use up the memory of the one process that names all containers. */
static bool has_too_many_values(const char *text)
{
	size_t count = 0;

	for (const char *at = text; (at = strpbrk(at, ",[{")); at++)
		count++;
	return count > MAX_USERS_VALUES;
}

/* NULL, or a value for json_object_put().  It frees @path. */
static struct json_object *read_json(const struct reader *reader, char *path)
{
	char *text = read_owned_file(reader, path, NULL);
	struct json_object *value = NULL;

	if (text && !(reader->owner && has_too_many_values(text)))
		value = json_tokener_parse(text_skip_mark(text));
	free(text);
	free(path);
	return value;
}

/* These three give NULL for whatever is missing or of another type. */
static struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static struct json_object *element(struct json_object *array, size_t index)
{
	return json_object_is_type(array, json_type_array) ?
		       json_object_array_get_idx(array, index) :
		       NULL;
}

static const char *text_of(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

/* cri-dockerd and CRI-O call a pod's container k8s_NAME_POD_NAMESPACE_UID_ATTEMPT. */
static void report(const struct reader *reader, const char *id, const char *pod, const char *name)
{
	struct found_container found = { reader->owner, id, NULL, pod, name };
	char *copy = xstrdup(name ?: ""), *rest = copy, *parts[6];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i] = strsep(&rest, "_");
	if (parts[5] && !rest && !strcmp(parts[0], "k8s"))
		found = (struct found_container){ reader->owner, id, parts[3], parts[2], parts[1] };
	reader->scan->found(reader->scan->context, &found);
	free(copy);
}

/* POD_NAMESPACE_NAME-ID.log.  The kubelet cuts the id short if the whole is too long for a name. */
static void read_kubelet_link(const struct reader *reader, const char *directory, const char *name)
{
	char *copy = xstrdup(name), *rest = copy, *dash = strrchr(copy, '-');
	const char *suffix = strrchr(name, '.');
	struct found_container found = {};

	if (dash && suffix && !strcmp(suffix, ".log") &&
	    (strlen(dash + 1) == ID_BYTES + strlen(suffix) || strlen(name) == NAME_MAX)) {
		*dash = '\0';
		found.id = dash + 1;
		found.pod = strsep(&rest, "_");
		found.name_space = strsep(&rest, "_");
		found.name = rest;
		reader->scan->found(reader->scan->context, &found);
	}
	free(copy);
}

static void read_docker_container(const struct reader *reader, const char *directory,
				  const char *id)
{
	struct json_object *config =
		read_json(reader, xasprintf("%s/%s/config.v2.json", directory, id));
	const char *name = text_of(member(config, "Name"));

	if (name)
		report(reader, id, NULL, name + (*name == '/'));
	json_object_put(config);
}

static void read_docker(const struct reader *reader, const char *home, const char *data)
{
	char *directory = xasprintf("%s%s%s/containers", reader->scan->root, home, data);

	reader->scan->watch(reader->scan->context, directory);
	read_directory(reader, directory, read_docker_container);
	free(directory);
}

/*
 * Before 4.8, Podman kept the JSON of each container and pod in a Bolt database, which stores
 * values whole.  Returns where the name starts in that of @id, or "".
 */
static const char *find_in_state(const struct reader *reader, const char *id)
{
	char *start = xasprintf("\"id\":\"%.*s\",\"name\":\"", ID_BYTES, id);
	size_t length = strlen(start);
	const char *found =
		reader->state ? memmem(reader->state, reader->state_bytes, start, length) : NULL;

	free(start);
	return found ? found + length : "";
}

static void read_podman_container(const struct reader *reader, struct json_object *container)
{
	static const char pod_member[] = "\",\"pod\":\"";
	const char *id = text_of(member(container, "id")), *after_name, *pod_name = "";
	char *pod;

	if (!id)
		return;
	after_name = strchrnul(find_in_state(reader, id), '"');
	if (!strncmp(after_name, pod_member, strlen(pod_member)))
		pod_name = find_in_state(reader, after_name + strlen(pod_member));
	pod = xstrndup(pod_name, strcspn(pod_name, "\""));
	report(reader, id, pod, text_of(element(member(container, "names"), 0)));
	free(pod);
}

/* Each storage driver has a directory DRIVER-containers.  "podman run --rm" uses the second list. */
static void read_podman_driver(const struct reader *reader, const char *storage, const char *name)
{
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };
	const char *suffix = strrchr(name, '-');
	char *directory;

	if (!suffix || strcmp(suffix, "-containers"))
		return;
	directory = xasprintf("%s/%s", storage, name);
	reader->scan->watch(reader->scan->context, directory);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct json_object *list =
			read_json(reader, xasprintf("%s/%s", directory, lists[i]));

		for (size_t n = 0; element(list, n); n++)
			read_podman_container(reader, element(list, n));
		json_object_put(list);
	}
	free(directory);
}

/* Only root's is read: a database that a user has made up could keep SQLite busy for ever. */
static void read_podman_pods(const struct reader *reader, const char *storage)
{
	char *path = xasprintf("%s/db.sql", storage);
	sqlite3_stmt *rows = NULL;
	sqlite3 *database;

	if (sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK) {
		sqlite3_busy_timeout(database, DATABASE_BUSY_MS);
		sqlite3_prepare_v2(database,
				   "SELECT c.ID, p.Name, c.Name FROM ContainerConfig c"
				   " JOIN PodConfig p ON p.ID = c.PodID",
				   -1, &rows, NULL);
	}
	while (rows && sqlite3_step(rows) == SQLITE_ROW)
		report(reader, (const char *)sqlite3_column_text(rows, 0),
		       (const char *)sqlite3_column_text(rows, 1),
		       (const char *)sqlite3_column_text(rows, 2));
	sqlite3_finalize(rows);
	sqlite3_close(database);
	free(path);
}

static void read_podman(const struct reader *reader, const char *home, const char *data)
{
	char *storage = xasprintf("%s%s%s", reader->scan->root, home, data);
	char *state = xasprintf("%s/libpod/bolt_state.db", storage);
	struct reader with_state = *reader;

	reader->scan->watch(reader->scan->context, storage);
	with_state.state = read_owned_file(reader, state, &with_state.state_bytes);
	read_directory(&with_state, storage, read_podman_driver);
	free(with_state.state);
	free(state);
	if (!reader->owner)
		read_podman_pods(reader, storage);
	free(storage);
}

/* @name is a uid in /run/user.  Whoever runs containers without root has one. */
static void read_user(const struct reader *root, const char *directory, const char *name)
{
	struct passwd entry, *user = NULL;
	struct reader reader = *root;
	char strings[4096];
	uint64_t uid;

	if (!number_parse_u64(name, &uid) && uid)
		getpwuid_r(uid, &entry, strings, sizeof(strings), &user);
	if (!user)
		return;
	reader.owner = uid;
	read_docker(&reader, user->pw_dir, "/.local/share/docker");
	read_podman(&reader, user->pw_dir, "/.local/share/containers/storage");
}

void runtimes_scan(const struct runtime_scan *scan)
{
	const struct reader reader = { scan };
	struct json_object *docker =
		read_json(&reader, xasprintf("%s/etc/docker/daemon.json", scan->root));
	char *links = xasprintf("%s/var/log/containers", scan->root);
	char *users = xasprintf("%s/run/user", scan->root);

	read_docker(&reader, "", text_of(member(docker, "data-root")) ?: "/var/lib/docker");
	read_podman(&reader, "", "/var/lib/containers/storage");
	/* With --transient-store. */
	read_podman(&reader, "", "/run/containers/storage");
	scan->watch(scan->context, links);
	read_directory(&reader, links, read_kubelet_link);
	read_directory(&reader, users, read_user);
	json_object_put(docker);
	free(links);
	free(users);
}
