// SPDX-License-Identifier: GPL-2.0-or-later

// Package cgo calls Go from threads of C, which borrow the runtime's m in turn.
package cgo

/*
#include <pthread.h>

extern void *runJob(void *);

static void run_in_new_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, runJob, NULL);
	pthread_join(thread, NULL);
}
*/
import "C"
import "unsafe"

var jobs = make(chan func(), 1)

//export runJob
func runJob(unsafe.Pointer) unsafe.Pointer {
	(<-jobs)()
	return nil
}

func inThreadOfC(job func()) {
	jobs <- job
	C.run_in_new_thread()
}
