// SPDX-License-Identifier: MIT
/*
 * Labels are names, and a name can pass to another role, database or server while the old one's
 * rows are still in the module.  So the module remembers who had each pair of role and database
 * first, and anyone who comes later adds the label "oids".
 */
#include "extension.h"

#include <access/xlog.h>
#include <common/hashfn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* musl has statx() only from 1.2.5 on. */
#ifndef STATX_BTIME
#include <linux/stat.h>
#endif

#define OIDS_FORMAT "%u.%u.%08x"

StaticAssertDecl(sizeof(struct identity) == WATTR_HOLDER_BYTES, "the module keeps it as a holder");

/*
 * A copy of a server has the same system identifier, and a container has the same path.  So this
 * also takes what the file system knows of the directory, which a restart does not change.
 */
uint32 identity_of_server(void)
{
	static uint32 id;
	struct statx directory = {};
	struct statvfs volume = {};
	uint64 facts[5];

	if (id)
		return id;
	syscall(SYS_statx, AT_FDCWD, DataDir, 0, STATX_INO | STATX_BTIME, &directory);
	statvfs(DataDir, &volume);
	facts[0] = GetSystemIdentifier();
	facts[1] = volume.f_fsid;
	facts[2] = directory.stx_ino;
	facts[3] = directory.stx_btime.tv_sec;
	facts[4] = directory.stx_btime.tv_nsec;
	id = Max(hash_bytes((unsigned char *)facts, sizeof(facts)), 1);
	return id;
}

int identity_reserve(wattr_tag_t tag, Oid role, char oids[OIDS_BYTES])
{
	struct identity holder = { identity_of_server(), role, MyDatabaseId };
	int err = wattr_tag_reserve(tag, &holder);

	*oids = '\0';
	if (err != -EEXIST)
		return err;
	snprintf(oids, OIDS_BYTES, OIDS_FORMAT, role, MyDatabaseId, identity_of_server());
	return 0;
}

int identity_find(wattr_tag_t cluster, const char *role, const char *database, const char *oids,
		  struct identity *found)
{
	wattr_tag_t tag;
	int err;

	*found = (struct identity){};
	if (oids) {
		if (sscanf(oids, OIDS_FORMAT, &found->role, &found->database, &found->server) != 3)
			*found = (struct identity){};
		return 0;
	}
	if (wattr_tag_hash(cluster, "user", role, &tag) ||
	    wattr_tag_hash(tag, "database", database, &tag))
		return 0;
	err = wattr_tag_reserve(tag, found);
	return err == -EEXIST ? 0 : err;
}
