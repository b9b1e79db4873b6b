// SPDX-License-Identifier: MIT
/*
 * A tag may go on the thread only if it is sure to come off before other work runs there.  That
 * holds in plain code, and in a step of a coroutine that we see.  It does not hold in any other
 * coroutine, or in a greenlet.
 */
#include "native.h"

#include <frameobject.h>

static __thread struct {
	bool is_following;
	bool watches_greenlets;
	bool is_in_greenlet;
	wattr_tag_t main_greenlet_tag;
} thread;

/* Once greenlet is imported: makes the calling thread report its switches to greenlet_runs(). */
static PyObject *greenlet_watcher;

wattr_tag_t thread_set_tag(wattr_tag_t tag)
{
	/* A thread that never has labels never attaches. */
	if (thread.is_in_greenlet || !(tag || wattr_tag_get()))
		return 0;
	return wattr_tag_set(tag);
}

static void watch_greenlets(void)
{
	PyObject *result;

	if (!greenlet_watcher || thread.watches_greenlets)
		return;
	thread.watches_greenlets = true;
	result = PyObject_CallNoArgs(greenlet_watcher);
	if (!result)
		PyErr_WriteUnraisable(greenlet_watcher);
	Py_XDECREF(result);
}

bool thread_is_following(void)
{
	return thread.is_following;
}

struct step thread_step_begin(bool is_task)
{
	struct step step = { .was_following = thread.is_following };
	wattr_tag_t tag = block_tag(block_current());

	if (tag)
		watch_greenlets();
	thread.is_following |= is_task;
	step.tag_before = thread_set_tag(tag);
	return step;
}

void thread_step_end(struct step step)
{
	thread.is_following = step.was_following;
	thread_set_tag(step.tag_before);
}

/* Whether such code can leave a block open when it returns, as contextlib's does. */
static bool opens_blocks_for_its_caller(const PyCodeObject *code)
{
	const char *name = PyUnicode_DATA(code->co_name);

	return code->co_flags & CO_GENERATOR ||
	       (PyUnicode_IS_ASCII(code->co_name) &&
		(!strcmp(name, "__enter__") || !strcmp(name, "enter_context")));
}

static bool caller_is_coroutine(void)
{
	const PyThreadState *state = PyThreadState_Get();
	bool is_coroutine = false;
	PyFrameObject *frame;

	/* Each running generator or coroutine adds to this stack.  It is cheaper than a frame. */
	if (!state->exc_info->previous_item)
		return false;
	frame = PyEval_GetFrame();
	Py_XINCREF(frame);
	while (frame) {
		PyCodeObject *code = PyFrame_GetCode(frame);
		PyFrameObject *caller = NULL;

		is_coroutine = code->co_flags &
			       (CO_COROUTINE | CO_ITERABLE_COROUTINE | CO_ASYNC_GENERATOR);
		if (!is_coroutine && opens_blocks_for_its_caller(code))
			caller = PyFrame_GetBack(frame);
		Py_DECREF(code);
		Py_DECREF(frame);
		frame = caller;
	}
	return is_coroutine;
}

static int warn_once(bool *has_warned, const char *message)
{
	if (*has_warned)
		return 0;
	*has_warned = true;
	return PyErr_WarnEx(PyExc_RuntimeWarning, message, 1);
}

int thread_may_label(void)
{
	static bool warned_of_greenlet, warned_of_coroutine;

	watch_greenlets();
	/* A greenlet has a context of its own, so its labels are still right for sql_comment(). */
	if (thread.is_in_greenlet &&
	    warn_once(&warned_of_greenlet,
		      "wattr cannot follow greenlets, such as gevent's and eventlet's, "
		      "so their CPU time gets no labels. Use threads or asyncio"))
		return -1;
	if (thread.is_following || !caller_is_coroutine())
		return 1;
	return warn_once(&warned_of_coroutine,
			 "wattr cannot follow this coroutine, so it gets no labels. Run it on "
			 "asyncio, uvloop or Trio, in a task that starts after 'import wattr'");
}

static PyObject *swap(PyObject *module, PyObject *state)
{
	unsigned long long tag;
	PyObject *block, *before;
	int may_label;

	if (!PyArg_Parse(state, "(OK)", &block, &tag))
		return NULL;
	may_label = thread_may_label();
	if (may_label < 0)
		return NULL;
	before = Py_BuildValue("OK", (PyObject *)block_current() ?: Py_None,
			       (unsigned long long)wattr_tag_get());
	if (!before || !may_label)
		return before;
	if (block_set_current(Py_IS_TYPE(block, &block_type) ? (struct block *)block : NULL)) {
		Py_DECREF(before);
		return NULL;
	}
	thread_set_tag(tag);
	return before;
}

static PyObject *set_greenlet_watcher(PyObject *module, PyObject *watcher)
{
	Py_INCREF(watcher);
	Py_XSETREF(greenlet_watcher, watcher);
	watch_greenlets();
	Py_RETURN_NONE;
}

static PyObject *greenlet_runs(PyObject *module, PyObject *arguments)
{
	int is_main, has_parents_context;
	bool is_foreign;

	if (!PyArg_ParseTuple(arguments, "pp", &is_main, &has_parents_context))
		return NULL;
	/* SQLAlchemy runs a part of a task in a greenlet, which yields by way of the task. */
	is_foreign = !is_main && !(has_parents_context && thread.is_following);
	if (is_foreign == thread.is_in_greenlet)
		Py_RETURN_NONE;
	if (is_foreign)
		thread.main_greenlet_tag = thread_set_tag(0);
	thread.is_in_greenlet = is_foreign;
	thread_set_tag(thread.main_greenlet_tag);
	Py_RETURN_NONE;
}

static PyObject *thread_tag(PyObject *module, PyObject *unused)
{
	return PyLong_FromUnsignedLongLong(wattr_tag_get());
}

PyMethodDef thread_functions[] = {
	{ "thread_tag", thread_tag, METH_NOARGS, "The tag that the thread is charged to now." },
	{ "swap", swap, METH_O, "Set the context's block and the thread's tag; return the old." },
	{ "set_greenlet_watcher", set_greenlet_watcher, METH_O, NULL },
	{ "greenlet_runs", greenlet_runs, METH_VARARGS, NULL },
	{},
};
