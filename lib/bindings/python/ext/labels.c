// SPDX-License-Identifier: MIT
#include "native.h"

#include <linux/wattr.h>

static int check_key(PyObject *key)
{
	Py_ssize_t bytes;
	const char *text = PyUnicode_AsUTF8AndSize(key, &bytes);
	wattr_tag_t unused;

	if (text && strlen(text) == (size_t)bytes && !wattr_tag_hash(0, text, "", &unused))
		return 0;
	PyErr_Clear();
	PyErr_Format(PyExc_ValueError,
		     "bad label key %R: use at most 64 of a-z, 0-9 and _, with no digit first, "
		     "and not uid, host, tag or other",
		     key);
	return -1;
}

/* Each place that calls wattr.labels() passes the same tuple every time. */
static int check_keys(PyObject *keys)
{
	static PyObject *checked[64];
	PyObject **slot = &checked[(uintptr_t)keys / 16 % Py_ARRAY_LENGTH(checked)];

	if (*slot == keys)
		return 0;
	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keys); i++)
		if (check_key(PyTuple_GET_ITEM(keys, i)))
			return -1;
	Py_INCREF(keys);
	Py_XSETREF(*slot, keys);
	return 0;
}

static bool is_valid_value(PyObject *value)
{
	Py_ssize_t bytes;
	const char *text = PyUnicode_AsUTF8AndSize(value, &bytes);

	if (!text)
		PyErr_Clear();
	return text && bytes <= WATTR_MAX_VALUE_BYTES && strlen(text) == (size_t)bytes;
}

/* Values come from requests, so one that is too long or is not text must not raise. */
static PyObject *repair_value(PyObject *value)
{
	char cut[WATTR_MAX_VALUE_BYTES];
	PyObject *text, *encoded;
	Py_ssize_t bytes;

	if (PyBytes_Check(value))
		text = PyUnicode_FromEncodedObject(value, "utf-8", "replace");
	else
		text = PyObject_Str(value);
	if (!text)
		return NULL;
	encoded = PyUnicode_AsEncodedString(text, "utf-8", "replace");
	Py_DECREF(text);
	if (!encoded)
		return NULL;
	bytes = Py_MIN(PyBytes_GET_SIZE(encoded), WATTR_MAX_VALUE_BYTES);
	for (Py_ssize_t i = 0; i < bytes; i++)
		cut[i] = (char)(PyBytes_AS_STRING(encoded)[i] ?: '?');
	Py_DECREF(encoded);

	/* This drops a character that was cut in two. */
	text = PyUnicode_DecodeUTF8(cut, bytes, "ignore");
	if (text && !PyUnicode_AsUTF8(text))
		Py_CLEAR(text);
	return text;
}

static PyObject *make_value(PyObject *value)
{
	if (value != Py_None && !(PyUnicode_CheckExact(value) && is_valid_value(value)))
		return repair_value(value);
	Py_INCREF(value);
	return value;
}

static PyObject *make_labels(PyObject *type, PyObject *const *values, size_t positional,
			     PyObject *keys)
{
	Py_ssize_t count = keys ? PyTuple_GET_SIZE(keys) : 0;
	struct labels *labels;

	if (PyVectorcall_NARGS(positional))
		return PyErr_Format(
			PyExc_TypeError,
			"wattr.labels() takes only keywords, as in labels(tenant='acme')");
	if (keys && check_keys(keys))
		return NULL;
	labels = PyObject_NewVar(struct labels, &labels_type, count);
	if (!labels)
		return NULL;
	Py_XINCREF(keys);
	labels->keys = keys;
	for (Py_ssize_t i = 0; i < count; i++) {
		labels->values[i] = make_value(values[i]);
		if (!labels->values[i]) {
			Py_SET_SIZE(labels, i);
			Py_DECREF(labels);
			return NULL;
		}
	}
	return (PyObject *)labels;
}

static PyObject *new_labels(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	return PyVectorcall_Call((PyObject *)type, arguments, keywords);
}

static void free_labels(PyObject *object)
{
	struct labels *labels = (struct labels *)object;

	for (Py_ssize_t i = 0; i < Py_SIZE(labels); i++)
		Py_DECREF(labels->values[i]);
	Py_XDECREF(labels->keys);
	PyObject_Free(labels);
}

static PyObject *enter_block(PyObject *labels, PyObject *unused)
{
	int may_label = thread_may_label();
	const struct block *block;

	if (may_label < 0)
		return NULL;
	if (!may_label)
		Py_RETURN_NONE;
	block = block_push((struct labels *)labels);
	if (!block)
		return NULL;
	thread_set_tag(block->tag);
	Py_RETURN_NONE;
}

/*
 * A generator can leave its block out of turn, or in another context.  So this also ends the
 * blocks that were entered since, and does nothing in a context that is not inside the block.
 */
static PyObject *exit_block(PyObject *labels, PyObject *const *exception, Py_ssize_t count)
{
	const struct block *block = block_current();

	while (block && (PyObject *)block->labels != labels)
		block = block->parent;
	if (!block)
		Py_RETURN_NONE;
	thread_set_tag(block->thread_tag_before);
	if (block_set_current(block->parent))
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *decorate(PyObject *labels, PyObject *arguments, PyObject *keywords)
{
	PyObject *function, *module, *result;

	if (!PyArg_ParseTuple(arguments, "O:labels", &function))
		return NULL;
	module = PyImport_ImportModule("wattr._decorator");
	if (!module)
		return NULL;
	result = PyObject_CallMethod(module, "decorate", "OO", labels, function);
	Py_DECREF(module);
	return result;
}

static PyMethodDef methods[] = {
	{ "__enter__", enter_block, METH_NOARGS, NULL },
	{ "__exit__", AS_METHOD(exit_block), METH_FASTCALL, NULL },
	{},
};

PyTypeObject labels_type = {
	.tp_name = "wattr.labels",
	.tp_doc = "labels(**labels)\n--\n\n"
		  "Add labels, coarse ones first, for a 'with' block or a decorated function.",
	.tp_basicsize = sizeof(struct labels),
	.tp_itemsize = sizeof(PyObject *),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = new_labels,
	.tp_vectorcall = make_labels,
	.tp_dealloc = free_labels,
	.tp_call = decorate,
	.tp_methods = methods,
	.ob_base = PyVarObject_HEAD_INIT(NULL, 0)
};
