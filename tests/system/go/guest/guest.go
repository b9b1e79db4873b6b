// SPDX-License-Identifier: GPL-2.0-or-later

// Package guest has what the tests need in a guest. It reads the module's dump itself, since the
// arm64 guest has no wattrctl.
package guest

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"wattr.invalid/wattr"
)

// A Row has a tag's own counters.
type Row struct {
	CPU, Blocked time.Duration
	Sets, Calls  uint64
}

// Tenant makes a name that no other test has used in this guest.
func Tenant(t *testing.T, name string) string {
	return t.Name() + "/" + name + "/" + strconv.Itoa(os.Getpid())
}

// As runs f as that tenant.
func As(t *testing.T, name string, f func(context.Context)) {
	wattr.Do(context.Background(), wattr.Labels("tenant", Tenant(t, name)), f)
}

// Check ends the test after an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dump(t *testing.T) []byte {
	const iocDump, rows = 0xc010ea04, 0x1
	device, err := os.Open("/dev/wattr")
	Check(t, err)
	defer device.Close()
	request := [2]uint64{rows}
	fd, errno := uintptr(0), syscall.EINTR
	for errno == syscall.EINTR {
		fd, _, errno = syscall.Syscall(syscall.SYS_IOCTL, device.Fd(), iocDump,
			uintptr(unsafe.Pointer(&request)))
	}
	if errno != 0 {
		t.Fatal(errno)
	}
	file := os.NewFile(fd, "dump")
	defer file.Close()
	bytes, err := io.ReadAll(file)
	Check(t, err)
	return bytes
}

// RowOf adds up the rows whose last label is that tenant.
func RowOf(t *testing.T, name string) (row Row) {
	const rowRecord, countersAt = 2, 48
	order, wanted := binary.LittleEndian, "tenant"+Tenant(t, name)
	for record := dump(t); len(record) > 0; record = record[order.Uint32(record[4:]):] {
		if order.Uint32(record) != rowRecord {
			continue
		}
		labelAt := countersAt + 16*order.Uint16(record[36:])
		label := record[labelAt:][:order.Uint16(record[38:])+order.Uint16(record[40:])]
		counter := func(i int) uint64 { return order.Uint64(record[countersAt+8*i:]) }
		if string(label) == wanted {
			row.CPU += time.Duration(counter(0))
			row.Blocked += time.Duration(counter(2))
			row.Sets += counter(4)
			row.Calls += counter(9)
		}
	}
	return row
}

// ExpectCPU checks a tenant's CPU time to within 3 %.
func ExpectCPU(t *testing.T, name string, expected time.Duration) {
	t.Helper()
	actual := RowOf(t, name).CPU
	percent := 100 * float64(actual-expected) / float64(expected)
	t.Logf("%s: %v, expected %v: %+.2f %%", name, actual, expected, percent)
	if math.Abs(percent) > 3 {
		t.Fail()
	}
}

// ProcessTime is the kernel's own count of the process's CPU time.
func ProcessTime() time.Duration {
	const processClock = 2
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, processClock, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

//go:noinline
func spin(rounds int) (x uint64) {
	for i := 0; i < rounds; i++ {
		x = x*6364136223846793005 + 1
	}
	return x
}

// Under --icount a round always takes the same time, so one measurement holds for all. It is the
// least of some, since other threads are starting meanwhile.
var roundNs = func() float64 {
	const rounds = 1000000
	least := math.Inf(1)
	for i := 0; i < 5; i++ {
		start := ProcessTime()
		spin(rounds)
		least = math.Min(least, float64(ProcessTime()-start)/rounds)
	}
	return least
}()

// Burn uses that much CPU time, on whichever threads the goroutine gets.
func Burn(amount time.Duration) {
	spin(int(float64(amount) / roundNs))
}
