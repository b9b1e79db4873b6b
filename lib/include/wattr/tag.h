/* SPDX-License-Identifier: MIT */
/*
 * Tagging.  None of these calls changes errno, and without the module they do
 * nothing but remember the thread's tag.  None keeps the module loaded: after a
 * reload, a thread's tag returns when it next sets or makes a tag, counts or paces.
 */
#ifndef WATTR_TAG_H
#define WATTR_TAG_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any value; 0 means no tag. */
typedef uint64_t wattr_tag_t;

/**
 * wattr_attach() - set the calling thread up now, and not at its first tag
 *
 * Call it again after a change of uid or PR_SET_TSC.
 *
 * Return: 0, or why tagging is off: -ENOENT without the module, -EACCES without
 * access to the device, -ESHUTDOWN while it is switched off, -EDQUOT past the
 * owner's limit of threads.
 */
int wattr_attach(void);

/**
 * wattr_attach_without_journal() - have the calling thread tag by system calls alone
 *
 * A journal is a pinned page.  Before Linux 5.19, a process that has one copies its private
 * pages at each fork, once about 1,000 processes share them.  So a server that forks for each
 * client should call this before it first tags.  The choice stands even if the call fails.
 * New threads and children get journals as usual.
 *
 * Return: 0, -EBUSY if the thread has a journal already, or an error as from wattr_attach().
 */
int wattr_attach_without_journal(void);

/**
 * wattr_loads_seen() - how many loads of the module this process has reached
 *
 * "wattrctl reload" carries budgets and texts over, but a plain unload loses them.  A server
 * can call wattr_attach() now and then, and set them again when this number has changed.
 *
 * Return: the count, in which a child goes on from its parent's.
 */
unsigned int wattr_loads_seen(void);

/**
 * wattr_tag_set() - charge the calling thread to a tag from now on
 * @tag: the tag, or 0 for none
 *
 * Async-signal-safe.  New threads and children start with no tag.
 *
 * Return: the tag before.
 */
wattr_tag_t wattr_tag_set(wattr_tag_t tag);

/**
 * wattr_tag_get() - the calling thread's own tag
 *
 * Return: what it last gave to wattr_tag_set() or wattr_defer().
 */
wattr_tag_t wattr_tag_get(void);

/**
 * wattr_defer() - charge what follows to the next tag that is set
 * @fallback: gets CPU time past 10 ms, blocked time, and all of it if no tag comes
 *
 * No tag has come at exit, exec, a second defer, or wattr_tag_set(0).
 */
void wattr_defer(wattr_tag_t fallback);

/**
 * wattr_count_call() - count one more request under the calling thread's tag
 *
 * Like wattr_tag_set(), it is async-signal-safe and makes no system call.
 */
void wattr_count_call(void);

/**
 * wattr_set_base() - set the tag that applies while the thread's own is 0
 * @tag: the tag, or 0 for none
 *
 * New threads and children inherit it, until an exec that gains privilege.
 *
 * Return: 0, or an error as from wattr_attach().
 */
int wattr_set_base(wattr_tag_t tag);

/**
 * wattr_process_set_base() - wattr_set_base() for every thread of a process
 * @pid: a process of the caller's uid, or any for an administrator
 * @tag: the tag, or 0 for none
 *
 * Return: 0, -ESRCH, -EPERM, or an error as from wattr_attach().
 */
int wattr_process_set_base(pid_t pid, wattr_tag_t tag);

/**
 * wattr_tag_child() - the tag that carries one more label than its parent
 * @parent: a tag, or 0 for the root
 * @key: matches [a-z_][a-z0-9_]*, at most 64 bytes, and not uid, host, tag or other
 * @value: any text of at most 256 bytes
 *
 * The result is the same on every host, and is never released.  Put coarse
 * labels first.  Not async-signal-safe.
 *
 * Return: the child; or @parent, with the refusal counted, for a bad label or
 * a 17th level.
 */
wattr_tag_t wattr_tag_child(wattr_tag_t parent, const char *key, const char *value);

/**
 * wattr_tag_hash() - what wattr_tag_child() would return, without naming it
 * @parent: a tag, or 0 for the root
 * @key: as for wattr_tag_child()
 * @value: as for wattr_tag_child()
 * @out: receives the child
 *
 * Return: 0, -EINVAL for a bad or reserved key, or -ENAMETOOLONG.
 */
int wattr_tag_hash(wattr_tag_t parent, const char *key, const char *value, wattr_tag_t *out);

/**
 * wattr_describe() - give a label words, such as the SQL of a query's id
 * @key: as for wattr_tag_child()
 * @value: as for wattr_tag_child()
 * @text: cut at 1,024 bytes, between UTF-8 characters; "" removes the label's text
 *
 * The text goes with the label under any parent, and all who may see the thread's rows
 * may read it.  This is a system call, so do not make it for each request.  The module
 * keeps the 8,192 texts that an owner described last, or fewer on a crowded host: a
 * program that has more should describe a label again now and then.
 *
 * Return: 0, an error as from wattr_tag_hash(), -ENOENT without the module, -EACCES
 * without access to the device, or -EOPNOTSUPP if the module is too old.
 */
int wattr_describe(const char *key, const char *value, const char *text);

/**
 * wattr_tag_describe() - give one tag words, where its label means different things elsewhere
 * @tag: from wattr_tag_child()
 * @text: as for wattr_describe()
 *
 * Readers prefer this text to the label's.  The module stores equal texts once, among the 8,192
 * of wattr_describe(), and remembers them for the 131,072 tags that an owner described last.
 *
 * Return: 0, -EINVAL, or an error from the module as for wattr_describe().
 */
int wattr_tag_describe(wattr_tag_t tag, const char *text);

/**
 * wattr_tag_reserve() - find out whether a tag has stood for somebody else before
 * @tag: not 0
 * @holder: 16 bytes that say who the tag stands for; receives those of the first to reserve it
 *
 * Rows outlive the program that made them, and a name can pass to another customer.  If the tag
 * is taken, add a label that tells the two apart.  The module only remembers the answer, and
 * lets anyone use the tag.  It keeps the 32,768 reservations that an owner asked about last.
 * A @holder of all zeros only asks, and stays so if nobody has the tag.
 *
 * Return: 0 if @holder has the tag, -EEXIST if another does, -EINVAL, or an error from the
 * module as for wattr_describe().
 */
int wattr_tag_reserve(wattr_tag_t tag, void *holder);

/**
 * wattr_tag_each_label() - go through the labels of a tag that this process made
 * @tag: from wattr_tag_child()
 * @visit: called for each label, outermost first; the strings last only for the call
 * @data: passed to @visit
 *
 * It needs no module.  The library remembers about the last 65,536 tags that it made.
 * No lock is held during @visit.  Not async-signal-safe.
 *
 * Return: the number of labels, which is 0 for a tag that the library does not know.
 */
int wattr_tag_each_label(wattr_tag_t tag,
			 void (*visit)(const char *key, const char *value, void *data), void *data);

/* Totals for one tree of processes, apart from others that use the same tag. */
struct wattr_meter;

/**
 * wattr_meter_new() - make a meter, before the fork
 * @out: receives it; release it with wattr_meter_free()
 *
 * Return: 0, or an error as from wattr_attach().
 */
int wattr_meter_new(struct wattr_meter **out);

/**
 * wattr_meter_start() - wattr_set_base(), with the time also counted by a meter
 * @meter: a meter that has not been started; a forked child may start its parent's
 * @tag: not 0
 *
 * Return: 0, -EBUSY if it was started before, -ESTALE as from wattr_meter_read() with the base tag
 * set all the same, or an error as from wattr_attach().
 */
int wattr_meter_start(struct wattr_meter *meter, wattr_tag_t tag);

/**
 * wattr_meter_read() - what the starting thread and its descendants have used
 * @meter: the meter
 * @cpu_ns: receives time on a CPU
 * @runqueue_ns: receives time spent waiting for one
 * @blocked_ns: receives time asleep
 *
 * Time under tags that they set themselves is left out.
 *
 * Return: 0, -ENODATA if the meter was never started, or -ESTALE if the module has been unloaded
 * since the meter was made.
 */
int wattr_meter_read(struct wattr_meter *meter, uint64_t *cpu_ns, uint64_t *runqueue_ns,
		     uint64_t *blocked_ns);

/**
 * wattr_meter_free() - release a meter; its threads keep their base tag
 * @meter: the meter, or NULL
 */
void wattr_meter_free(struct wattr_meter *meter);

/**
 * wattr_blame_holder() - say who holds the lock that another thread is asleep for
 * @tid: a thread with a tag of the caller's owner
 * @holder: the tag to blame for that sleep so far, or 0 if it is not known yet
 *
 * It is for a program that has locks of its own, whose sleepers seem to wait for a socket or a
 * timer.  Call it again every 50 ms or so for as long as the wait lasts.
 *
 * Return: 0, also if the thread is awake; -ESRCH; or an error of the device.
 */
int wattr_blame_holder(pid_t tid, wattr_tag_t holder);

#ifdef __cplusplus
}
#endif

#endif
