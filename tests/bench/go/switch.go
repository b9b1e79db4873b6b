// SPDX-License-Identifier: GPL-2.0-or-later

// switch ROUNDS: prints the CPU time of one goroutine switch in each case, and of one Do.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"syscall"
	"unsafe"

	"wattr.invalid/wattr"
)

var rounds int

func clock(id uintptr) int64 {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, id, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

// report takes the least of some runs. The process's clock includes the module's replay.
func report(name string, perRound int, round func()) {
	const processClock, runs = 2, 5
	var least int64
	for run := 0; run < runs; run++ {
		start := clock(processClock)
		for i := 0; i < rounds; i++ {
			round()
		}
		if ns := clock(processClock) - start; run == 0 || ns < least {
			least = ns
		}
	}
	fmt.Println(name, least/int64(rounds*perRound))
}

// switches passes a value between two goroutines, each inside a wrapper of its own.
func switches(name string, first, second func(func()), atSwitch func()) {
	there, back := make(chan bool), make(chan bool)
	defer close(there)
	go second(func() {
		for range there {
			atSwitch()
			back <- true
		}
	})
	first(func() { report(name, 2, func() { atSwitch(); there <- true; <-back }) })
}

func as(tenant string) func(func()) {
	return func(f func()) {
		wattr.Do(context.Background(), wattr.Labels("tenant", tenant), func(context.Context) { f() })
	}
}

func inCall(tenant string) func(func()) {
	return func(f func()) { as(tenant)(func() { wattr.Call("", f) }) }
}

func main() {
	const threadClock = 3
	rounds, _ = strconv.Atoi(os.Args[1])
	runtime.GOMAXPROCS(1)
	plain, nothing := func(f func()) { f() }, func() {}
	switches("untagged", plain, plain, nothing)
	switches("clock", plain, plain, func() { clock(threadClock) })
	switches("one", as("a"), as("a"), nothing)
	switches("two", as("a"), as("b"), nothing)
	switches("calls", inCall("a"), inCall("b"), nothing)

	ctx, body := context.Background(), func(context.Context) {}
	report("pprof", 1, func() { pprof.Do(ctx, pprof.Labels("tenant", "acme"), body) })
	report("do", 1, func() { wattr.Do(ctx, wattr.Labels("tenant", "acme"), body) })
}
