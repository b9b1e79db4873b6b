// SPDX-License-Identifier: MIT

package runtime

import (
	"internal/goarch"
	"unsafe"
)

// The process's handle on the module. It pins nothing, so the module can go and come back.

// Elsewhere the compiler drops every use of the two functions in assembly.
const wattrSupported = GOOS == "linux" && (GOARCH == "amd64" || GOARCH == "arm64")

const (
	wattrSysClose   = 3*goarch.IsAmd64 + 57*goarch.IsArm64
	wattrSysFstat   = 5*goarch.IsAmd64 + 80*goarch.IsArm64
	wattrSysIoctl   = 16*goarch.IsAmd64 + 29*goarch.IsArm64
	wattrSysMadvise = 28*goarch.IsAmd64 + 233*goarch.IsArm64
	wattrSysMmap    = 9*goarch.IsAmd64 + 222*goarch.IsArm64
	wattrSysMremap  = 25*goarch.IsAmd64 + 216*goarch.IsArm64
	wattrSysMunmap  = 11*goarch.IsAmd64 + 215*goarch.IsArm64
	wattrSysOpenat  = 257*goarch.IsAmd64 + 56*goarch.IsArm64

	wattrENOENT = 2
	wattrENXIO  = 6
	wattrEBADF  = 9
	wattrENODEV = 19
	wattrENOTTY = 25
	wattrEDQUOT = 122
	wattrENOSYS = 38

	wattrRetryNs = 100e6
)

func wattrRawSyscall(number, a, b, c, d, e uintptr) int
func wattrRawStamp() uint64

// wattrSyscall returns a negative errno on failure, as do the functions below. The sixth argument
// is 0. Pointers may be passed as numbers, since the hook runs on a stack that does not move.
//
//go:nosplit
func wattrSyscall(number, a, b, c, d, e uintptr) int {
	if wattrSupported {
		return wattrRawSyscall(number, a, b, c, d, e)
	}
	return -wattrENOSYS
}

//go:nosplit
func wattrStamp() uint64 {
	if wattrSupported {
		return wattrRawStamp()
	}
	return 0
}

var wattrDevice struct {
	lock    mutex
	status  uintptr // once it is not 0, it stays mapped
	fd      uintptr
	file    [2]uint64 // the device and inode numbers of fd
	loads   uint32    // how often status has been mapped
	retryAt int64
}

// wattrModule is valid once any thread has attached.
//
//go:nosplit
func wattrModule() *wattrStatus {
	return (*wattrStatus)(unsafe.Pointer(wattrDevice.status))
}

func wattrIsLoaded() bool {
	return wattrDevice.status != 0 && wattrModule().abiVersion != 0
}

func wattrFileOf(fd uintptr) [2]uint64 {
	var stat [18]uint64
	wattrSyscall(wattrSysFstat, fd, uintptr(unsafe.Pointer(&stat)), 0, 0, 0)
	return [2]uint64{stat[0], stat[1]}
}

func wattrOpenHandle() int {
	const closeOnExec = 0x80000
	path := wattrDevicePath
	device := wattrSyscall(wattrSysOpenat, 0, uintptr(stringStructOf(&path).str), closeOnExec, 0, 0)
	if device == -wattrENODEV || device == -wattrENXIO {
		return -wattrENOENT // a node with no module behind it
	}
	if device < 0 {
		return device
	}
	handle := wattrSyscall(wattrSysIoctl, uintptr(device), wattrIocOpenHandle, 0, 0, 0)
	if handle == -wattrENOTTY {
		return device // the module is older than handles
	}
	wattrSyscall(wattrSysClose, uintptr(device), 0, 0, 0, 0)
	return handle
}

// wattrMapStatus puts the new area in the old one's place, where other threads may be reading.
func wattrMapStatus(fd uintptr) int {
	const size, readOnly, shared, moveToFixed = unsafe.Sizeof(wattrStatus{}), 1, 1, 3
	area := wattrSyscall(wattrSysMmap, 0, size, readOnly, shared, fd)
	if area < 0 {
		return area
	}
	if wattrDevice.status == 0 ||
		wattrSyscall(wattrSysMremap, uintptr(area), size, size, moveToFixed, wattrDevice.status) < 0 {
		wattrDevice.status = uintptr(area)
	}
	wattrDevice.loads++
	return 0
}

func wattrConnectLocked() int {
	// C code may close a descriptor that it does not own, and the number is then reused.
	isOurs := wattrDevice.status != 0 && wattrFileOf(wattrDevice.fd) == wattrDevice.file
	if isOurs && wattrIsLoaded() {
		return 0
	}
	fd := wattrOpenHandle()
	if fd < 0 {
		return fd
	}
	if err := wattrMapStatus(uintptr(fd)); err < 0 {
		wattrSyscall(wattrSysClose, uintptr(fd), 0, 0, 0, 0)
		return err
	}
	if isOurs {
		wattrSyscall(wattrSysClose, wattrDevice.fd, 0, 0, 0, 0)
	}
	wattrDevice.fd, wattrDevice.file = uintptr(fd), wattrFileOf(uintptr(fd))
	return 0
}

func wattrConnect() int {
	lock(&wattrDevice.lock)
	err := wattrConnectLocked()
	if err < 0 {
		wattrDevice.retryAt = nanotime() + wattrRetryNs
	}
	unlock(&wattrDevice.lock)
	return err
}

// wattrIoctl is for a thread that has attached.
func wattrIoctl(request uintptr, argument unsafe.Pointer) int {
	result := wattrSyscall(wattrSysIoctl, wattrDevice.fd, request, uintptr(argument), 0, 0)
	if (result == -wattrEBADF || result == -wattrENOTTY) && wattrIsLoaded() &&
		nanotime() >= wattrDevice.retryAt && wattrConnect() == 0 {
		result = wattrSyscall(wattrSysIoctl, wattrDevice.fd, request, uintptr(argument), 0, 0)
	}
	return result
}
