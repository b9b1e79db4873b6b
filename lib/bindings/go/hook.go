// SPDX-License-Identifier: MIT

package wattr

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"runtime"
	"sync"
	"syscall"
	"unsafe"
)

// runtimeHook is what cmd/wattr-overlay adds to the runtime; see _runtime/api.go there.
type runtimeHook interface {
	Attach() (errno uintptr)
	NewTag(number uint64, path []byte) unsafe.Pointer
	SwapTag(tag unsafe.Pointer) (before unsafe.Pointer)
	CountRefusedLabel()
	BeginCall()
	EndCall(id string)
	AskAdmission(isRefusal bool) (delayNs uint64)
}

// ErrNoHook is the error of Attach in a program that was built without the overlay.
var ErrNoHook = errors.New("wattr: this program lacks the scheduler's hook, so it tags nothing. " +
	`Build it with -overlay "$(go run wattr.invalid/wattr/cmd/wattr-overlay)"`)

var hook = findHook()

// The hook is behind a method, since a method can be looked for and a function cannot.
func findHook() runtimeHook {
	if door, ok := any(new(runtime.Frames)).(interface{ WattrHook() any }); ok {
		if found, ok := door.WattrHook().(runtimeHook); ok {
			return found
		}
	}
	return new(noHook)
}

// Attach returns nil if the module takes this program's tags, and otherwise says why not.
// No program needs to call it: tagging starts by itself, also when the module is loaded later.
func Attach() error {
	if _, ok := hook.(*noHook); ok {
		return ErrNoHook
	}
	errno := syscall.Errno(hook.Attach())
	switch {
	case errno == 0:
		return nil
	case errors.Is(errno, fs.ErrNotExist):
		return fmt.Errorf("wattr: load the module with 'modprobe wattr': %w", errno)
	case errors.Is(errno, fs.ErrPermission):
		return fmt.Errorf("wattr: put this user in the group wattr: %w", errno)
	default:
		return fmt.Errorf("wattr: cannot tag; try 'wattrctl doctor': %w", errno)
	}
}

type noHook struct{ warning sync.Once }

func (h *noHook) NewTag(uint64, []byte) unsafe.Pointer {
	h.warning.Do(func() { log.Print(ErrNoHook) })
	return nil
}

func (*noHook) Attach() uintptr                       { return 0 }
func (*noHook) SwapTag(unsafe.Pointer) unsafe.Pointer { return nil }
func (*noHook) CountRefusedLabel()                    {}
func (*noHook) BeginCall()                            {}
func (*noHook) EndCall(string)                        {}
func (*noHook) AskAdmission(bool) uint64              { return 0 }
