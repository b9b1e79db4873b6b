// SPDX-License-Identifier: MIT
/*
 * Work moves in two ways.  Every task is made by Task.__init__(), whichever loop, factory or
 * subclass asks for it.  Everything else goes through Context.run(): asyncio.to_thread(), the
 * thread pools of AnyIO and asgiref, and Trio's tasks.  Both belong to types that Python code
 * cannot change, so their C functions are replaced here.
 */
#include "native.h"

static initproc original_task_init;

/* From asyncio, once that is imported. */
static PyObject *is_coroutine, *get_running_loop;

/* Anything but a coroutine is returned as it is, for the task to refuse. */
static PyObject *wrap_for_task(PyObject *module, PyObject *coroutine)
{
	PyObject *answer;

	if (PyCoro_CheckExact(coroutine))
		return coroutine_wrap(coroutine, NULL);
	answer = PyObject_CallOneArg(is_coroutine, coroutine);
	if (!answer)
		return NULL;
	if (answer == Py_True)
		coroutine = coroutine_wrap(coroutine, NULL);
	else
		Py_INCREF(coroutine);
	Py_DECREF(answer);
	return coroutine;
}

static int init_task_with(PyObject *task, PyObject *coroutine, PyObject *keywords)
{
	PyObject *arguments = Py_BuildValue("(N)", wrap_for_task(NULL, coroutine));
	int err;

	if (!arguments)
		return -1;
	err = original_task_init(task, arguments, keywords);
	Py_DECREF(arguments);
	return err;
}

/* The coroutine is the only argument that may come by position. */
static int init_task(PyObject *task, PyObject *arguments, PyObject *keywords)
{
	PyObject *coroutine, *others;
	int err;

	if (PyTuple_GET_SIZE(arguments) == 1)
		return init_task_with(task, PyTuple_GET_ITEM(arguments, 0), keywords);
	coroutine = keywords ? PyDict_GetItemString(keywords, "coro") : NULL;
	if (!coroutine || PyTuple_GET_SIZE(arguments))
		return original_task_init(task, arguments, keywords);
	others = PyDict_Copy(keywords);
	if (!others)
		return -1;
	err = PyDict_DelItemString(others, "coro") ?: init_task_with(task, coroutine, others);
	Py_DECREF(others);
	return err;
}

/* A subclass copies the slot when it is made. */
static int replace_task_init(PyTypeObject *type)
{
	PyObject *subclasses = PyObject_CallMethod((PyObject *)type, "__subclasses__", NULL);
	int err = 0;

	if (!subclasses)
		return -1;
	if (type->tp_init == original_task_init)
		type->tp_init = init_task;
	for (Py_ssize_t i = 0; !err && i < PyList_GET_SIZE(subclasses); i++)
		err = replace_task_init((PyTypeObject *)PyList_GET_ITEM(subclasses, i));
	Py_DECREF(subclasses);
	return err;
}

/* follow_tasks(Task, iscoroutine, _get_running_loop) */
static PyObject *follow_tasks(PyObject *module, PyObject *arguments)
{
	PyObject *method, *checker, *getter;
	PyTypeObject *type;

	if (!PyArg_ParseTuple(arguments, "O!OO", &PyType_Type, &type, &checker, &getter))
		return NULL;
	Py_INCREF(checker);
	Py_XSETREF(is_coroutine, checker);
	Py_INCREF(getter);
	Py_XSETREF(get_running_loop, getter);

	method = PyDict_GetItemString(type->tp_dict, "__init__");
	if (!method || !Py_IS_TYPE(method, &PyWrapperDescr_Type) || type->tp_init == init_task)
		Py_RETURN_NONE;
	original_task_init = type->tp_init;
	/* This is what super().__init__() calls. */
	((PyWrapperDescrObject *)method)->d_wrapped = (void *)init_task;
	if (replace_task_init(type))
		return NULL;
	Py_RETURN_NONE;
}

/* As in context.run(coroutine.send, value). */
static bool steps_a_coroutine(PyObject *function)
{
	PyObject *self = PyCFunction_Check(function) ? PyCFunction_GET_SELF(function) : NULL;

	return self && (PyCoro_CheckExact(self) || PyGen_CheckExact(self));
}

/*
 * A loop's callback gets no labels.  Its context is often that of whoever first opened a
 * connection or started a timer, which then serves everyone.
 */
static bool is_callback_of_loop(void)
{
	PyObject *loop;

	if (!get_running_loop || thread_is_following())
		return false;
	loop = PyObject_CallNoArgs(get_running_loop);
	if (!loop)
		PyErr_Clear();
	Py_XDECREF(loop);
	return loop != Py_None;
}

static PyObject *run_in_context(PyObject *context, PyObject *const *arguments, Py_ssize_t count,
				PyObject *keys)
{
	PyObject *result;
	bool is_task;

	if (count < 1)
		return PyErr_Format(PyExc_TypeError,
				    "run() missing 1 required positional argument");
	if (PyContext_Enter(context))
		return NULL;
	is_task = steps_a_coroutine(arguments[0]);
	if (!is_task && block_current() && is_callback_of_loop()) {
		result = PyObject_Vectorcall(arguments[0], arguments + 1, count - 1, keys);
	} else {
		struct step step = thread_step_begin(is_task);

		result = PyObject_Vectorcall(arguments[0], arguments + 1, count - 1, keys);
		thread_step_end(step);
	}
	if (PyContext_Exit(context))
		Py_CLEAR(result);
	return result;
}

int hooks_init(void)
{
	static PyMethodDef run = { "run", AS_METHOD(run_in_context),
				   METH_FASTCALL | METH_KEYWORDS };
	PyObject *method = PyObject_GetAttrString((PyObject *)&PyContext_Type, "run");
	PyMethodDescrObject *descriptor = (PyMethodDescrObject *)method;

	if (!method)
		return -1;
	/* The type keeps it alive.  A descriptor's way of calling is fixed when it is made. */
	Py_DECREF(method);
	if (!Py_IS_TYPE(method, &PyMethodDescr_Type) ||
	    descriptor->d_method->ml_flags != run.ml_flags) {
		PyErr_SetString(PyExc_ImportError,
				"wattr does not understand this Python's Context.run()");
		return -1;
	}
	run.ml_doc = descriptor->d_method->ml_doc;
	descriptor->d_method = &run;
	return 0;
}

PyMethodDef hook_functions[] = {
	{ "follow_tasks", follow_tasks, METH_VARARGS, NULL },
	{ "wrap_for_task", wrap_for_task, METH_O, NULL },
	{},
};
