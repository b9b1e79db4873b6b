// SPDX-License-Identifier: GPL-2.0-or-later

package system

import (
	"context"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync"
	"testing"
	"time"

	. "wattr.invalid/system/guest"
	"wattr.invalid/wattr"
)

// For a guest with several CPUs. The runtime checks its own invariants meanwhile.
func TestParallelReloadsUnderTheCollectorAndTheProfilers(t *testing.T) {
	Check(t, pprof.StartCPUProfile(io.Discard))
	defer pprof.StopCPUProfile()
	Check(t, trace.Start(io.Discard))
	defer trace.Stop()

	request := func(name string) {
		As(t, name, func(context.Context) {
			wattr.Call(name, func() {
				var children sync.WaitGroup
				spawn(&children, func() { time.Sleep(ms / 10) })
				spawn(&children, runtime.Gosched)
				children.Wait()
			})
		})
	}
	var group sync.WaitGroup
	ctx, stop := context.WithCancel(none)
	for i := 0; i < 50; i++ {
		spawn(&group, func() {
			for n := 0; ctx.Err() == nil; n++ {
				request(strconv.Itoa(n % 5000))
			}
		})
	}
	for round := 0; round < 5; round++ {
		run(t, "rmmod", "wattr")
		runtime.GC()
		run(t, "insmod", os.Getenv("WATTR_KO"))
		time.Sleep(300 * ms)
	}
	for i := 0; i < 100; i++ {
		request("last")
	}
	stop()
	group.Wait()
	expect(t, RowOf(t, "last").Calls, uint64(100))
}
