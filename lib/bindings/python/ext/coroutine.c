// SPDX-License-Identifier: MIT
/* It stands in for its coroutine in every way that debuggers and libraries look at. */
#include "native.h"

struct coroutine {
	PyObject base;
	PyObject *inner;
	struct call *call;
};

static struct coroutine *as_coroutine(PyObject *object)
{
	return (struct coroutine *)object;
}

PyObject *coroutine_wrap(PyObject *inner, struct call *call)
{
	struct coroutine *coroutine = PyObject_GC_New(struct coroutine, &coroutine_type);

	if (!coroutine)
		return NULL;
	Py_INCREF(inner);
	coroutine->inner = inner;
	Py_XINCREF(call);
	coroutine->call = call;
	PyObject_GC_Track(coroutine);
	return &coroutine->base;
}

static struct step begin_step(PyObject *object)
{
	struct call *call = as_coroutine(object)->call;

	if (!call)
		return thread_step_begin(true);
	wattr_call_resume(&call->clock);
	return (struct step){};
}

static void end_step(PyObject *object, struct step step)
{
	struct call *call = as_coroutine(object)->call;

	if (call)
		wattr_call_pause(&call->clock);
	else
		thread_step_end(step);
}

static PyObject *step_by_method(PyObject *object, const char *name, PyObject *const *arguments,
				Py_ssize_t count)
{
	PyObject *method = PyObject_GetAttrString(as_coroutine(object)->inner, name), *result;
	struct step step;

	if (!method)
		return NULL;
	step = begin_step(object);
	result = PyObject_Vectorcall(method, arguments, count, NULL);
	end_step(object, step);
	Py_DECREF(method);
	return result;
}

static PyObject *send_value(PyObject *object, PyObject *value)
{
	static PyObject *name;
	PyObject *result;
	struct step step;

	if (!name)
		name = PyUnicode_InternFromString("send");
	if (!name)
		return NULL;
	step = begin_step(object);
	result = PyObject_CallMethodOneArg(as_coroutine(object)->inner, name, value);
	end_step(object, step);
	return result;
}

static PyObject *send_none(PyObject *object)
{
	return send_value(object, Py_None);
}

#if PY_VERSION_HEX >= 0x030a0000
static PySendResult send_directly(PyObject *object, PyObject *value, PyObject **result)
{
	struct step step = begin_step(object);
	PySendResult status = PyIter_Send(as_coroutine(object)->inner, value, result);

	end_step(object, step);
	return status;
}
#endif

static PyObject *throw_into(PyObject *object, PyObject *const *arguments, Py_ssize_t count)
{
	return step_by_method(object, "throw", arguments, count);
}

static PyObject *close_coroutine(PyObject *object, PyObject *unused)
{
	return step_by_method(object, "close", NULL, 0);
}

static PyObject *get_attribute(PyObject *object, PyObject *name)
{
	PyObject *value = PyObject_GenericGetAttr(object, name);

	if (value || !PyErr_ExceptionMatches(PyExc_AttributeError))
		return value;
	PyErr_Clear();
	return PyObject_GetAttr(as_coroutine(object)->inner, name);
}

static int set_attribute(PyObject *object, PyObject *name, PyObject *value)
{
	return PyObject_SetAttr(as_coroutine(object)->inner, name, value);
}

/* For isinstance(), and so for inspect.iscoroutine(). */
static PyObject *get_class(PyObject *object, void *unused)
{
	return PyObject_Type(as_coroutine(object)->inner);
}

static PyObject *describe(PyObject *object)
{
	return PyObject_Repr(as_coroutine(object)->inner);
}

static int traverse(PyObject *object, visitproc visit, void *arg)
{
	Py_VISIT(as_coroutine(object)->inner);
	return 0;
}

static void free_coroutine(PyObject *object)
{
	PyObject_GC_UnTrack(object);
	Py_DECREF(as_coroutine(object)->inner);
	Py_XDECREF(as_coroutine(object)->call);
	PyObject_GC_Del(object);
}

static PyMethodDef methods[] = {
	{ "send", send_value, METH_O, NULL },
	{ "throw", AS_METHOD(throw_into), METH_FASTCALL, NULL },
	{ "close", close_coroutine, METH_NOARGS, NULL },
	{},
};

static PyGetSetDef attributes[] = {
	{ "__class__", get_class },
	{},
};

static PyAsyncMethods async_methods = {
	.am_await = PyObject_SelfIter,
#if PY_VERSION_HEX >= 0x030a0000
	.am_send = send_directly,
#endif
};

PyTypeObject coroutine_type = { .tp_name = "wattr._native.Coroutine",
				.tp_basicsize = sizeof(struct coroutine),
				.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
				.tp_dealloc = free_coroutine,
				.tp_traverse = traverse,
				.tp_as_async = &async_methods,
				.tp_iter = PyObject_SelfIter,
				.tp_iternext = send_none,
				.tp_getattro = get_attribute,
				.tp_setattro = set_attribute,
				.tp_repr = describe,
				.tp_methods = methods,
				.tp_getset = attributes,
				.ob_base = PyVarObject_HEAD_INIT(NULL, 0) };
