// SPDX-License-Identifier: MIT
/*
 * To set a context variable copies a part of the context's tree, and costs more than all the rest
 * of a "with".  So the variable holds a cell, which is changed in place unless a copy of the
 * context shares it.
 */
#include "native.h"

struct cell {
	PyObject base;
	struct block *block;
};

static void free_cell(PyObject *cell)
{
	Py_XDECREF(((struct cell *)cell)->block);
	PyObject_Free(cell);
}

static PyTypeObject cell_type = { .tp_name = "wattr._native.Cell",
				  .tp_basicsize = sizeof(struct cell),
				  .tp_flags = Py_TPFLAGS_DEFAULT,
				  .tp_dealloc = free_cell,
				  .ob_base = PyVarObject_HEAD_INIT(NULL, 0) };

static PyObject *variable;

int variable_init(void)
{
	variable = PyContextVar_New("wattr", NULL);
	return variable ? PyType_Ready(&cell_type) : -1;
}

static struct cell *current_cell(void)
{
	PyObject *value = NULL;

	/* It fails only for an argument of the wrong type.  The context keeps the value alive. */
	if (PyContextVar_Get(variable, NULL, &value) || !value)
		return NULL;
	Py_DECREF(value);
	return Py_IS_TYPE(value, &cell_type) ? (struct cell *)value : NULL;
}

struct block *block_current(void)
{
	struct cell *cell = current_cell();

	return cell ? cell->block : NULL;
}

/* CPython's "hamt", "hamt_bitmap_node" and so on. */
static bool is_node_of_tree(const PyTypeObject *type)
{
	const char *name = type->tp_name;

	return name[0] == 'h' && name[1] == 'a' && name[2] == 'm' && name[3] == 't' &&
	       !(type->tp_flags & Py_TPFLAGS_HEAPTYPE) && type->tp_traverse;
}

/* Looks through the nodes of a context's tree that nothing else refers to. */
static int leads_only_to(PyObject *object, void *cell)
{
	if (Py_REFCNT(object) != 1)
		return 0;
	if (object == cell)
		return 1;
	return is_node_of_tree(Py_TYPE(object)) &&
	       Py_TYPE(object)->tp_traverse(object, leads_only_to, cell);
}

/* True only if no other context can reach the cell.  It relies on the GIL, which this keeps on. */
static bool is_private(struct cell *cell)
{
	return PyContext_Type.tp_traverse(PyThreadState_Get()->context, leads_only_to, cell);
}

int block_set_current(struct block *block)
{
	struct cell *cell = current_cell();
	PyObject *token;

	if (cell && is_private(cell)) {
		Py_XINCREF(block);
		Py_XSETREF(cell->block, block);
		return 0;
	}
	cell = PyObject_New(struct cell, &cell_type);
	if (!cell)
		return -1;
	Py_XINCREF(block);
	cell->block = block;
	token = PyContextVar_Set(variable, &cell->base);
	Py_DECREF(cell);
	Py_XDECREF(token);
	return token ? 0 : -1;
}
