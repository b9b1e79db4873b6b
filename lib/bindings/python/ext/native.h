/* SPDX-License-Identifier: MIT */
/*
 * The labels are in a context variable, and the thread's tag has to follow it:
 *
 *   variable.c   the variable
 *   block.c      its values
 *   thread.c     the thread's tag, and where it is safe to change it
 *   labels.c     wattr.labels
 *   call.c       the clock of a request
 *   coroutine.c  a wrapper that sees each step of a coroutine
 *   hooks.c      what puts that wrapper around each task, and watches Context.run()
 */
#ifndef WATTR_PYTHON_NATIVE_H
#define WATTR_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include <wattr/budget.h>
#include <wattr/call.h>

/* For a method table, whose functions have several types. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* What wattr.labels() returns.  It never changes, so any number of tasks may enter it at once. */
struct labels {
	PyVarObject base;
	PyObject *keys;	    /* a tuple, or NULL if the size is 0 */
	PyObject *values[]; /* each a str that libwattr takes, or None */
};

/* One entry into a "with".  Contexts share it, so it never changes either. */
struct block {
	PyObject base;
	struct block *parent;
	struct labels *labels;
	wattr_tag_t tag;
	wattr_tag_t thread_tag_before;
};

struct call {
	PyObject base;
	struct wattr_call clock;
	wattr_tag_t tag;
};

/* What thread_step_end() needs to undo thread_step_begin(). */
struct step {
	wattr_tag_t tag_before;
	bool was_following;
};

extern PyTypeObject block_type, call_type, coroutine_type, labels_type;
extern PyMethodDef block_functions[], hook_functions[], thread_functions[];

int variable_init(void);

/* The context's innermost block, as a borrowed reference; NULL if it has none. */
struct block *block_current(void);

/* Takes a block, or NULL.  Like the rest, returns -1 with an exception set. */
int block_set_current(struct block *block);

/* Makes a child of the current block the current one, and returns it as a borrowed reference. */
struct block *block_push(struct labels *labels);

static inline wattr_tag_t block_tag(const struct block *block)
{
	return block ? block->tag : 0;
}

/* Returns the tag before. */
wattr_tag_t thread_set_tag(wattr_tag_t tag);

/* Returns 1 if the calling code may change its labels; 0, after a warning, if not; or -1. */
int thread_may_label(void);

/* Whether a coroutine that yields now is sure to pass thread_step_end(). */
bool thread_is_following(void);

/* Gives the thread the context's tag.  With is_task, a coroutine runs until the step's end. */
struct step thread_step_begin(bool is_task);
void thread_step_end(struct step step);

/* With a call, each step resumes its clock.  With NULL, each step has the context's tag. */
PyObject *coroutine_wrap(PyObject *coroutine, struct call *call);

int hooks_init(void);

#endif
