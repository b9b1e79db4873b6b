// SPDX-License-Identifier: MIT

// Package wattr charges the CPU time of goroutines to labels, such as a tenant or a route.
//
//	wattr.Do(ctx, wattr.Labels("tenant", "acme"), func(ctx context.Context) {
//		...
//	})
//
// It needs a hook in the scheduler, which one flag adds:
//
//	go build -overlay "$(go run wattr.invalid/wattr/cmd/wattr-overlay)"
//
// Without the hook or without the kernel module, a program runs as usual and tags nothing.
package wattr

import (
	"context"
	"runtime/pprof"
	"time"
)

const (
	maxCallIDBytes = 64
	// A sleeper notices within this time that its budget was cleared.
	longestNap = 100 * time.Millisecond
)

// Do calls f with labels added to those of ctx. They apply to the calling goroutine until f
// returns, and to the goroutines that it starts for as long as those run. It also sets them as
// pprof labels, as pprof.Do does.
//
// Afterwards the goroutine is charged as it was before. So a pool's worker can run each job
// with Do(job.ctx, Labels(), f).
func Do(ctx context.Context, labels LabelSet, f func(context.Context)) {
	t := tagOf(ctx).child(labels)
	before := hook.SwapTag(t.inRuntime)
	defer hook.SwapTag(before)
	pprof.Do(context.WithValue(ctx, contextKey{}, t), labels.pprof, f)
}

// Detach takes all labels off the calling goroutine, pprof's too, until any Do that it is in
// returns. Call it first in a goroutine that one request starts and that then serves everyone.
func Detach() {
	SetGoroutineLabels(context.Background())
}

// SetGoroutineLabels gives the calling goroutine the labels of ctx, as its namesake in pprof does.
// It undoes Detach.
func SetGoroutineLabels(ctx context.Context) {
	hook.SwapTag(tagOf(ctx).inRuntime)
	pprof.SetGoroutineLabels(ctx)
}

// Call counts f as one call under the goroutine's labels, and times it. If it is slow,
// "wattrctl slow" lists it with id, which may be a trace's id or empty.
func Call(id string, f func()) {
	hook.BeginCall()
	defer hook.EndCall(cut(id, maxCallIDBytes))
	f()
}

// AdmissionDelay returns for how long the budgets over the goroutine's labels stay in debt.
func AdmissionDelay() time.Duration {
	return time.Duration(hook.AskAdmission(false))
}

// CountRefusal counts that work under the goroutine's labels was refused for a budget.
func CountRefusal() {
	hook.AskAdmission(true)
}

// Pace sleeps while a budget over the goroutine's labels is in debt, without holding a thread.
// It returns early only with the error of ctx.
func Pace(ctx context.Context) error {
	for {
		delay := AdmissionDelay()
		if delay == 0 {
			return nil
		}
		if delay > longestNap {
			delay = longestNap
		}
		timer := time.NewTimer(delay)
		select {
		case <-timer.C:
		case <-ctx.Done():
			timer.Stop()
			return ctx.Err()
		}
	}
}
