// SPDX-License-Identifier: MIT
#include "native.h"

/* Call(): counts a call under the thread's tag, and starts its clock. */
static PyObject *begin_call(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	struct call *call = PyObject_New(struct call, type);

	if (!call)
		return NULL;
	call->tag = wattr_tag_get();
	wattr_call_begin(&call->clock);
	return &call->base;
}

/* Records it under the tag that it was counted for, whatever labels were added since. */
static PyObject *end_call(PyObject *object, PyObject *argument)
{
	struct call *call = (struct call *)object;
	wattr_tag_t tag = wattr_tag_get();
	const char *id;

	if (!PyArg_Parse(argument, "z", &id))
		return NULL;
	if (tag != call->tag)
		thread_set_tag(call->tag);
	wattr_call_end(&call->clock, id);
	if (tag != call->tag)
		thread_set_tag(tag);
	Py_RETURN_NONE;
}

static PyObject *time_coroutine(PyObject *call, PyObject *coroutine)
{
	return coroutine_wrap(coroutine, (struct call *)call);
}

static PyMethodDef methods[] = {
	{ "end", end_call, METH_O, "Record the call, with an id or None. Only the first counts." },
	{ "time", time_coroutine, METH_O, "Wrap a coroutine, so that the call pauses with it." },
	{},
};

PyTypeObject call_type = { .tp_name = "wattr._native.Call",
			   .tp_basicsize = sizeof(struct call),
			   .tp_flags = Py_TPFLAGS_DEFAULT,
			   .tp_new = begin_call,
			   .tp_methods = methods,
			   .ob_base = PyVarObject_HEAD_INIT(NULL, 0) };
