// SPDX-License-Identifier: GPL-2.0-or-later

// These need the module, in a guest that counts instructions.
package system

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "wattr.invalid/system/guest"
	"wattr.invalid/wattr"
)

const ms = time.Millisecond

func spawn(group *sync.WaitGroup, f func()) {
	group.Add(1)
	go func() {
		defer group.Done()
		f()
	}()
}

func TestGuestAThousandRequestsOfThreeTenants(t *testing.T) {
	var requests sync.WaitGroup
	weights, expected := []time.Duration{6, 3, 1}, make([]time.Duration, 3)
	start := make(chan struct{})
	for i := 0; i < 1000; i++ {
		// With less, the switches and timers that Burn does not count would be 3 %.
		labels, part := wattr.Labels("tenant", Tenant(t, strconv.Itoa(i%3))), weights[i%3]*ms/5
		expected[i%3] += 3 * part
		spawn(&requests, func() {
			<-start
			wattr.Do(none, labels, func(context.Context) {
				Burn(part)
				spawn(&requests, func() { Burn(part) })
				time.Sleep(ms)
				Burn(part)
			})
		})
	}
	close(start)
	requests.Wait()
	for i := range weights {
		ExpectCPU(t, strconv.Itoa(i), expected[i])
	}
	// Beside those that run goroutines: the monitor, one that waits for timers, and a spare.
	threads := pprof.Lookup("threadcreate").Count()
	t.Log(threads, "threads")
	expect(t, threads <= runtime.GOMAXPROCS(0)+3, true)
}

func TestGuestPreemptedGoroutinesKeepTheirOwnTime(t *testing.T) {
	var group sync.WaitGroup
	for i := 1; i <= 4; i++ {
		i := i
		As(t, strconv.Itoa(i), func(context.Context) {
			spawn(&group, func() { Burn(time.Duration(i) * 12 * ms) })
		})
	}
	group.Wait()
	for i := 1; i <= 4; i++ {
		ExpectCPU(t, strconv.Itoa(i), time.Duration(i)*12*ms)
	}
}

func TestGuestAnIdleThreadsSleepGoesToNoTenant(t *testing.T) {
	reader, writer, err := os.Pipe()
	Check(t, err)
	time.AfterFunc(600*ms, func() { writer.Close() })
	As(t, "parked", func(context.Context) {
		time.Sleep(300 * ms)
		reader.Read(make([]byte, 1))
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		time.Sleep(300 * ms)
	})
	As(t, "in a system call", func(context.Context) {
		syscall.Nanosleep(&syscall.Timespec{Nsec: int64(100 * ms)}, nil)
	})
	parked, blocked := RowOf(t, "parked"), RowOf(t, "in a system call").Blocked
	t.Log(parked, blocked)
	expect(t, parked.Sets >= 4 && parked.Blocked < 3*ms, true)
	expect(t, blocked > 97*ms && blocked < 103*ms, true)
}

// Run it alone, so that this tenant is the one that starts those goroutines.
func TestFreshTheRuntimesGoroutinesInheritNothing(t *testing.T) {
	finalized, signals := make(chan bool), make(chan os.Signal, 1)
	object := new([64]byte)
	As(t, "first", func(context.Context) {
		runtime.GC()
		runtime.SetFinalizer(object, func(any) { Burn(20 * ms); close(finalized) })
		signal.Notify(signals, syscall.SIGUSR1)
	})
	time.Sleep(10 * ms)
	before := RowOf(t, "first")
	runtime.KeepAlive(object)
	runtime.GC()
	<-finalized
	syscall.Kill(os.Getpid(), syscall.SIGUSR1)
	<-signals
	expect(t, before.CPU > 0, true)
	expect(t, RowOf(t, "first"), before)
}

func TestGuestAPoolsWorkerChargesEachJobsTenant(t *testing.T) {
	var worker sync.WaitGroup
	jobs := make(chan context.Context)
	As(t, "first", func(ctx context.Context) {
		spawn(&worker, func() {
			wattr.Detach()
			for job := range jobs {
				wattr.Do(job, wattr.Labels(), func(context.Context) { Burn(20 * ms) })
				Burn(5 * ms)
			}
		})
		jobs <- ctx
	})
	As(t, "second", func(ctx context.Context) { jobs <- ctx; jobs <- ctx })
	close(jobs)
	worker.Wait()
	ExpectCPU(t, "first", 20*ms)
	ExpectCPU(t, "second", 40*ms)
}

func TestGuestLabelsEndWithAPanicAndWithTheGoroutine(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var group sync.WaitGroup
	As(t, "outer", func(context.Context) {
		defer Burn(20 * ms)
		defer func() { recover() }()
		As(t, "inner", func(context.Context) {
			spawn(&group, func() { Burn(20 * ms); runtime.Goexit() })
			panic("on purpose")
		})
	})
	group.Wait()
	// These reuse the structures of the goroutines that have ended.
	for i := 0; i < 10; i++ {
		spawn(&group, func() { Burn(ms) })
	}
	group.Wait()
	ExpectCPU(t, "outer", 20*ms)
	ExpectCPU(t, "inner", 20*ms)
}

func TestGuestAFullJournalLosesNoSwitch(t *testing.T) {
	ctx := with(none, "tenant", Tenant(t, "busy"))
	for i := 0; i < 5000; i++ {
		wattr.Do(ctx, wattr.Labels(), func(context.Context) { wattr.Call("", func() {}) })
	}
	row := RowOf(t, "busy")
	expect(t, row.Calls, uint64(5000))
	expect(t, row.Sets >= 5000, true)
}

func TestGuestThreadsThatExitFreeTheirJournals(t *testing.T) {
	pages := func() (count int) {
		text, err := os.ReadFile("/proc/self/smaps")
		Check(t, err)
		size := 0
		for _, line := range strings.Split(string(text), "\n") {
			if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "Size:" {
				size, _ = strconv.Atoi(fields[1])
			} else if strings.Contains(line, " wf ") {
				count += size * 1024 / os.Getpagesize()
			}
		}
		return count
	}
	As(t, "locked", func(context.Context) {
		for i := 0; i < 30; i++ {
			var group sync.WaitGroup
			spawn(&group, runtime.LockOSThread)
			group.Wait()
		}
	})
	time.Sleep(10 * ms)
	count := pages()
	t.Log(count, "journals")
	expect(t, count > 0 && count < 15, true)
}

func TestGuestAChildProcessLeavesTheTagAlone(t *testing.T) {
	As(t, "parent", func(context.Context) {
		for _, flags := range []uintptr{0, syscall.CLONE_NEWUSER} {
			child := exec.Command("ls", "-l", "/proc/self/fd/")
			child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags}
			descriptors, err := child.Output()
			Check(t, err)
			expect(t, strings.Contains(string(descriptors), "wattr"), false)
		}
		before := RowOf(t, "parent").CPU
		Burn(20 * ms)
		expect(t, RowOf(t, "parent").CPU-before > 19*ms, true)
	})
}

func setParameter(t *testing.T, name, value string) {
	path := "/sys/module/wattr/parameters/" + name
	before, err := os.ReadFile(path)
	Check(t, err)
	t.Cleanup(func() { os.WriteFile(path, before, 0) })
	Check(t, os.WriteFile(path, []byte(value), 0))
}

// parked starts a goroutine that burns 20 ms as that tenant for each call of the result.
func parked(t *testing.T, name string) func() {
	turn := make(chan bool)
	t.Cleanup(func() { close(turn) })
	As(t, name, func(context.Context) {
		go func() {
			for range turn {
				Burn(20 * ms)
				turn <- true
			}
		}()
	})
	return func() { turn <- true; <-turn }
}

func TestOwnLabelsReturnAfterAnEviction(t *testing.T) {
	setParameter(t, "max_owner_rows", "64")
	work := parked(t, "old")
	for i := 0; i < 2000; i++ {
		As(t, strconv.Itoa(i), func(context.Context) { Burn(ms / 10) })
	}
	expect(t, RowOf(t, "old"), Row{})
	As(t, "0", func(context.Context) {
		Burn(20 * ms)
		ExpectCPU(t, "0", 20*ms)
	})
	work()
	ExpectCPU(t, "old", 20*ms)
}

func TestOwnLabelsReturnAfterOffAndOn(t *testing.T) {
	work := parked(t, "old")
	work()
	setParameter(t, "enabled", "0")
	work()
	setParameter(t, "enabled", "1")
	work()
	ExpectCPU(t, "old", 40*ms)
}

func run(t *testing.T, program string, arguments ...string) {
	if output, err := exec.Command(program, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", program, err, output)
	}
}

func TestOwnLabelsReturnAfterAReload(t *testing.T) {
	var group sync.WaitGroup
	work := parked(t, "parked")
	ctx, stop := context.WithCancel(none)
	As(t, "busy", func(context.Context) {
		spawn(&group, func() {
			for ctx.Err() == nil {
				wattr.Call("", func() { Burn(ms / 10); time.Sleep(ms) })
			}
		})
	})
	defer group.Wait()
	defer stop()
	descriptors := 0
	for round := 0; round < 3; round++ {
		run(t, "rmmod", "wattr")
		work()
		expect(t, wattr.Attach() != nil, true)
		run(t, "insmod", os.Getenv("WATTR_KO"))
		time.Sleep(300 * ms)
		work()
		ExpectCPU(t, "parked", 20*ms)
		expect(t, RowOf(t, "busy").Calls > 100, true)

		open, err := os.ReadDir("/proc/self/fd")
		Check(t, err)
		expect(t, round == 0 || len(open) == descriptors, true)
		descriptors = len(open)
	}
}

func TestOwnTaggingGoesOnAfterItsDescriptorIsClosed(t *testing.T) {
	Check(t, wattr.Attach())
	open, err := os.ReadDir("/proc/self/fd")
	Check(t, err)
	closed := 0
	for _, entry := range open {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.Contains(target, "wattr") {
			fd, _ := strconv.Atoi(entry.Name())
			Check(t, syscall.Close(fd))
			closed++
		}
	}
	expect(t, closed, 1)
	As(t, "new", func(context.Context) { Burn(20 * ms) })
	ExpectCPU(t, "new", 20*ms)
}
