// SPDX-License-Identifier: MIT
#include "native.h"

#include <linux/wattr.h>

static wattr_tag_t add_labels(wattr_tag_t tag, const struct labels *labels)
{
	/* wattr.labels() has encoded each text already, so that cannot fail here. */
	for (Py_ssize_t i = 0; i < labels->base.ob_size; i++)
		if (labels->values[i] != Py_None)
			tag = wattr_tag_child(tag,
					      PyUnicode_AsUTF8(PyTuple_GET_ITEM(labels->keys, i)),
					      PyUnicode_AsUTF8(labels->values[i]));
	return tag;
}

struct block *block_push(struct labels *labels)
{
	struct block *block = PyObject_New(struct block, &block_type);
	int err;

	if (!block)
		return NULL;
	block->parent = block_current();
	Py_XINCREF(block->parent);
	block->labels = labels;
	Py_INCREF(labels);
	block->tag = add_labels(block_tag(block->parent), labels);
	block->thread_tag_before = wattr_tag_get();
	err = block_set_current(block);
	Py_DECREF(block);
	return err ? NULL : block;
}

/* Without recursion: tasks that each start the next inside a block make a chain of any length. */
static void free_block(PyObject *object)
{
	struct block *block = (struct block *)object;

	do {
		struct block *parent = block->parent;

		Py_DECREF(block->labels);
		PyObject_Free(block);
		block = parent;
	} while (block && Py_REFCNT(block) == 1);
	Py_XDECREF(block);
}

PyTypeObject block_type = { .tp_name = "wattr._native.Block",
			    .tp_basicsize = sizeof(struct block),
			    .tp_flags = Py_TPFLAGS_DEFAULT,
			    .tp_dealloc = free_block,
			    .ob_base = PyVarObject_HEAD_INIT(NULL, 0) };

static PyObject *current_labels(PyObject *module, PyObject *unused)
{
	const struct labels *outermost[WATTR_MAX_DEPTH];
	PyObject *result = PyDict_New();
	unsigned int blocks = 0, room = WATTR_MAX_DEPTH;

	/* A block that left the tag as it was has no label, or is past the last level. */
	for (const struct block *block = block_current(); block; block = block->parent)
		if (block->tag != block_tag(block->parent))
			outermost[blocks++ % WATTR_MAX_DEPTH] = block->labels;

	while (result && blocks && room) {
		const struct labels *labels = outermost[--blocks % WATTR_MAX_DEPTH];

		for (Py_ssize_t i = 0; result && room && i < labels->base.ob_size; i++) {
			if (labels->values[i] == Py_None)
				continue;
			room--;
			if (PyDict_SetItem(result, PyTuple_GET_ITEM(labels->keys, i),
					   labels->values[i]))
				Py_CLEAR(result);
		}
	}
	return result;
}

static PyObject *current_state(PyObject *module, PyObject *unused)
{
	struct block *block = block_current();

	return Py_BuildValue("OK", block ? &block->base : Py_None,
			     (unsigned long long)block_tag(block));
}

PyMethodDef block_functions[] = {
	{ "current_labels", current_labels, METH_NOARGS,
	  "The labels in force. A key that is there twice has its innermost value." },
	{ "state", current_state, METH_NOARGS, "The context's block and its tag, for swap()." },
	{},
};
