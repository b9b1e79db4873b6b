// SPDX-License-Identifier: MIT

package runtime

import "unsafe"

// What the scheduler calls; patch.go says from where.

// A wattrGoroutine is g.wattr.
type wattrGoroutine struct {
	tag  *wattrTag
	call *wattrCall // the innermost
	// While it opens a connection for a pool, the goroutines that it starts get no tag.
	opensForPool bool
}

// The goroutines that these functions start outlive the request that caused them, and serve
// everyone. A name that ends in a dot stands for the closures inside that function.
var wattrPoolStarters = [...]string{
	"net/http.(*Transport).dialConn",
	"net/http.(*http2Transport).newClientConn",
	"golang.org/x/net/http2.(*Transport).newClientConn",
	"database/sql.OpenDB",
	"database/sql.(*DB).startCleanerLocked",
	"os/signal.Notify.",
}

func wattrStartsPool(pc uintptr) bool {
	name := funcname(findfunc(pc))
	for _, starter := range &wattrPoolStarters {
		if len(name) >= len(starter) && name[:len(starter)] == starter &&
			(len(name) == len(starter) || starter[len(starter)-1] == '.') {
			return true
		}
	}
	return false
}

// wattrOnCreate: the current goroutine starts another, at pc.
func wattrOnCreate(child *g, pc uintptr) {
	parent := &getg().m.curg.wattr
	if parent.tag != nil && !parent.opensForPool && !wattrStartsPool(pc) {
		child.wattr.tag = parent.tag
	}
}

// WattrOnConnect is called by database/sql around a driver's Connect. It returns the value before.
func WattrOnConnect(opensForPool bool) (before bool) {
	state := &getg().wattr
	before, state.opensForPool = state.opensForPool, opensForPool
	return before
}

// wattrOnReady: a goroutine in a call is about to become runnable.
//
//go:nosplit
func wattrOnReady(gp *g) {
	for c := gp.wattr.call; c != nil; c = c.outer {
		c.readyAt = c.now()
	}
}

// wattrOnRun: the thread is about to run a goroutine.
func wattrOnRun(gp *g) {
	wattrSetTag(gp.wattr.tag)
	for c := gp.wattr.call; c != nil; c = c.outer {
		c.resume()
	}
}

// wattrOnStop: a goroutine leaves the thread, and no other thread can have it yet. The thread keeps
// the tag until it has the next goroutine, so that a switch is one entry in the journal.
func wattrOnStop(gp *g) {
	for c := gp.wattr.call; c != nil; c = c.outer {
		c.pause()
	}
}

// wattrOnIdle: the thread has no goroutine to run, and will spin or sleep.
func wattrOnIdle() {
	wattrSetTag(nil)
}

// wattrOnLeaveThread: the thread exits, or is a thread of C whose m may now go to another.
//
//go:nosplit
func wattrOnLeaveThread() {
	mp := getg().m
	if mp.wattr == 0 {
		return
	}
	if t := (*wattrThread)(unsafe.Pointer(mp.wattr)); t.attached != 0 && t.tag != 0 {
		t.tag = 0
		wattrSyscall(wattrSysIoctl, wattrDevice.fd, wattrIocSetTag, uintptr(unsafe.Pointer(&t.tag)), 0, 0)
	}
	// The module's pin keeps the last entries readable.
	wattrSyscall(wattrSysMunmap, mp.wattr, wattrJournalBytes, 0, 0, 0)
	mp.wattr = 0
}
