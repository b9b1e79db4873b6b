// SPDX-License-Identifier: MIT
#include "native.h"

static PyObject *is_available(PyObject *module, PyObject *unused)
{
	return PyBool_FromLong(!wattr_attach());
}

static PyObject *as_seconds(int64_t ns)
{
	return PyFloat_FromDouble(ns > 0 ? (double)ns / 1e9 : 0);
}

static PyObject *pace(PyObject *module, PyObject *unused)
{
	/* Most calls need not sleep, and to give up the GIL could cost them 5 ms. */
	int err = wattr_pace_delay() > 0 ? -EINTR : 0;

	while (err) {
		PyThreadState *state;

		if (PyErr_CheckSignals())
			return NULL;
		state = PyEval_SaveThread();
		err = wattr_pace();
		PyEval_RestoreThread(state);
	}
	Py_RETURN_NONE;
}

static PyObject *pace_delay(PyObject *module, PyObject *unused)
{
	return as_seconds(wattr_pace_delay());
}

static PyObject *admission_delay(PyObject *module, PyObject *unused)
{
	return as_seconds(wattr_admission_delay());
}

static PyObject *count_refusal(PyObject *module, PyObject *unused)
{
	wattr_count_refusal();
	Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
	{ "available", is_available, METH_NOARGS, "Whether the module takes this thread's tags." },
	{ "pace", pace, METH_NOARGS, "Sleep while a budget over the labels is in debt." },
	{ "pace_delay", pace_delay, METH_NOARGS, "The seconds that pace() would sleep." },
	{ "admission_delay", admission_delay, METH_NOARGS,
	  "The seconds for which the budgets over the labels stay in debt as a whole." },
	{ "count_refusal", count_refusal, METH_NOARGS,
	  "Count a refusal for the budget that is deepest in debt." },
	{},
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	static PyModuleDef definition = { PyModuleDef_HEAD_INIT, "wattr._native", NULL, -1,
					  functions };
	PyObject *module = PyModule_Create(&definition);

	if (!module)
		return NULL;
	if (variable_init() || PyType_Ready(&block_type) || PyType_Ready(&coroutine_type) ||
	    PyModule_AddType(module, &call_type) || PyModule_AddType(module, &labels_type) ||
	    PyModule_AddFunctions(module, block_functions) ||
	    PyModule_AddFunctions(module, hook_functions) ||
	    PyModule_AddFunctions(module, thread_functions) || hooks_init())
		Py_CLEAR(module);
	return module;
}
