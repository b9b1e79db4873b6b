// SPDX-License-Identifier: GPL-2.0-or-later
/* The runtimes' files, as their sources write them, in a directory that stands for "/". */
#include <ftw.h>
#include <pwd.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "containers.h"
#include "unit.h"

#define SHORT_ID "3f4e8d1c2b7a"
#define ID SHORT_ID "0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define POD_ID "73a5c8dde9121d364704a55e1721acaf2b266e7ca18226b5fe459751eff109d8"
#define STORAGE "/var/lib/containers/storage"
#define PODMAN_LIST "[{\"id\":\"" ID "\",\"names\":[\"db\"],\"metadata\":\"{}\"}]"

static char *root;
static struct containers containers;

static void set_up(void)
{
	root = xstrdup("/tmp/wattr-containers-XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(root));
	ck_assert(!chdir(root));
	containers = (struct containers){ root };
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void tear_down(void)
{
	containers_free(&containers);
	ck_assert(!nftw(root, remove_file, 8, FTW_DEPTH | FTW_PHYS));
	free(root);
}

UNIT_FIXTURE(set_up, tear_down)

static void put(const char *path, const char *text)
{
	char *copy = xstrdup(path + 1);
	FILE *file;

	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0755);
	}
	file = fopen(copy, "we");
	ck_assert(file && fputs(text, file) >= 0 && !fclose(file));
	free(copy);
}

static const char *names_in(const char *cgroup)
{
	containers_scan(&containers);
	return containers_find(&containers, cgroup, SHORT_ID);
}

static const struct {
	const char *path, *text, *names;
} files[] = {
	{ "/var/log/containers/web-6d4.cf-x2_shop-eu_side-car-" ID ".log", "",
	  "shop-eu\nweb-6d4.cf-x2\nside-car" },
	{ "/var/log/containers/web_shop-" ID ".log", "" },
	{ "/var/log/containers/web_shop_app-" SHORT_ID ".log", "" },
	{ "/var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/shop_db_1\"}",
	  "\n\nshop_db_1" },
	{ "/var/lib/docker/containers/" ID "/config.v2.json",
	  "{\"Name\":\"/k8s_POD_web-0_shop_5f1c-77_0\"}", "shop\nweb-0\nPOD" },
	{ "/var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/a\\nb\\u001b\"}" },
	{ "/var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":[1]}" },
	{ "/var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/cut" },
	{ STORAGE "/overlay-containers/containers.json", PODMAN_LIST, "\n\ndb" },
	{ STORAGE "/vfs-containers/volatile-containers.json", PODMAN_LIST, "\n\ndb" },
	{ STORAGE "/vfs-containers/containers.json", "[7, {\"id\":\"" ID "\",\"names\":{}}]" },
	{ CONTAINERS_PATH, "junk\n0/\n0/" SHORT_ID "/a/b/c\n", "a\nb\nc" },
};

UNIT_LOOP_TEST(each_runtimes_file_gives_its_names, 0, ARRAY_SIZE(files))
{
	put(files[_i].path, files[_i].text);
	ck_assert_pstr_eq(names_in("/"), files[_i].names);
}

UNIT_TEST(a_link_that_the_kubelet_cut_short_still_counts)
{
	char *path = xasprintf("/var/log/containers/%0220d_shop_app-%.21s.log", 0, ID);

	put(path, "");
	ck_assert_int_eq(strlen(strrchr(path, '/') + 1), 255);
	ck_assert_int_eq(strlen(names_in("/")), strlen("shop\n\napp") + 220);
	free(path);
}

UNIT_TEST(dockers_data_root_is_followed)
{
	/* Docker allows a byte order mark. */
	put("/etc/docker/daemon.json", "\xef\xbb\xbf{\"data-root\": \"/srv/docker\"}");
	put("/srv/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/web\"}");
	ck_assert_pstr_eq(names_in("/"), "\n\nweb");
}

UNIT_TEST(podmans_database_names_the_pod)
{
	sqlite3 *database;

	put(STORAGE "/overlay-containers/containers.json", PODMAN_LIST);
	ck_assert(!sqlite3_open("." STORAGE "/db.sql", &database));
	ck_assert(!sqlite3_exec(database,
				"CREATE TABLE ContainerConfig (ID, Name, PodID, JSON);"
				"CREATE TABLE PodConfig (ID, Name, JSON);"
				"INSERT INTO ContainerConfig VALUES ('" ID "', 'db', 'p1', '');"
				"INSERT INTO PodConfig VALUES ('p1', 'shop', '')",
				NULL, NULL, NULL));
	sqlite3_close(database);
	ck_assert_pstr_eq(names_in("/"), "\nshop\ndb");
	ck_assert(!unlink("." STORAGE "/db.sql"));
	ck_assert_pstr_eq(names_in("/"), "\nshop\ndb");
}

UNIT_TEST(podmans_older_database_names_the_pod)
{
	put(STORAGE "/overlay-containers/containers.json", PODMAN_LIST);
	put(STORAGE "/libpod/bolt_state.db",
	    "config{\"id\":\"" POD_ID "\",\"name\":\"shop\",\"labels\":{}}"
	    "config{\"spec\":{},\"id\":\"" ID "\",\"name\":\"old\",\"pod\":\"" POD_ID "\"}");
	ck_assert_pstr_eq(names_in("/"), "\nshop\ndb");
}

UNIT_TEST(a_users_names_and_roots_never_apply_to_each_other)
{
	const struct passwd *user = getpwuid(geteuid() ?: 65534);
	char *list = xasprintf("%s/.local/share/containers/storage/vfs-containers/containers.json",
			       user->pw_dir);
	char *session = xasprintf("/run/user/%u/bus", user->pw_uid);
	char *cgroup = xasprintf("/user.slice/user@%u.service/libpod-" ID, user->pw_uid);
	FILE *swollen;

	put(list, PODMAN_LIST);
	put(session, "");
	ck_assert(!chown(list + 1, user->pw_uid, -1));
	ck_assert_pstr_eq(names_in(cgroup), "\n\ndb");
	ck_assert_ptr_null(names_in("/machine.slice/libpod-" ID));
	put("/var/log/containers/web_shop_app-" ID ".log", "");
	ck_assert_pstr_eq(names_in(cgroup), "\n\ndb");
	ck_assert_ptr_null(names_in("/user.slice/user@4711.service/libpod-" ID));
	ck_assert_pstr_eq(names_in("/libpod-" ID "/user.slice/user@4711.service"),
			  "shop\nweb\napp");

	/* Each empty object takes json-c 800 bytes, and all users' names come from one process. */
	containers_free(&containers);
	containers = (struct containers){ root };
	swollen = fopen(list + 1, "w");
	fprintf(swollen, "%.*s", (int)(strrchr(PODMAN_LIST, ']') - PODMAN_LIST), PODMAN_LIST);
	for (int i = 0; i < 150000; i++)
		fputs(",{}", swollen);
	fputs("]", swollen);
	fclose(swollen);
	ck_assert_ptr_null(names_in(cgroup));

	/* Opening this would block. */
	ck_assert(!unlink(list + 1) && !mkfifo(list + 1, 0644));
	containers_scan(&containers);
	free(list);
	free(session);
	free(cgroup);
}

UNIT_TEST(names_outlast_their_files_but_do_not_pile_up)
{
	put("/var/log/containers/web_shop_app-" ID ".log", "");
	containers_scan(&containers);
	ck_assert(!unlink("var/log/containers/web_shop_app-" ID ".log"));
	ck_assert_pstr_eq(names_in("/"), "shop\nweb\napp");

	for (int round = 0; round < 4; round++) {
		char *text, last[CONTAINER_ID_BYTES + 1];
		size_t size;
		FILE *list = open_memstream(&text, &size);

		for (int i = 0; i < 5000; i++) {
			snprintf(last, sizeof(last), "%06d%06d", round, i);
			fprintf(list, "0/%s///job\n", last);
		}
		xclose_memstream(list);
		put(CONTAINERS_PATH, text);
		free(text);
		containers_scan(&containers);
		ck_assert_pstr_eq(containers_find(&containers, "/", last), "\n\njob");
		ck_assert_uint_ge(containers.count, 5000);
		ck_assert_uint_lt(containers.count, 10000);
	}
}
