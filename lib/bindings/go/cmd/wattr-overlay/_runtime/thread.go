// SPDX-License-Identifier: MIT

package runtime

import (
	"runtime/internal/atomic"
	"unsafe"
)

// A thread's journal, and the tag that it has. All of this runs on the system stack, where
// nothing preempts it. The thread may have no P, so it must not allocate or store a pointer.

// A wattrTag is shared by all the goroutines under one Do.
type wattrTag struct {
	named  uint64 // the wattrThread.version for which the module has its labels; atomic
	number uint64
	path   []byte // as in struct wattr_path
}

// A wattrThread is a page of its own, at m.wattr. A fork wipes it, which leaves it unattached.
type wattrThread struct {
	wattrJournal
	tag       uint64
	owner     uint64 // the uid plus 1, in the upper half
	hasStamps bool
	retryAt   int64

	// Until then, the budgets need not be asked again.
	leaseUntil      int64
	leaseTag        uint64
	leaseGeneration uint32
}

// In wattrThread.tag after a change that failed, so that the next one is not skipped.
const wattrUnknownTag = 1<<64 - 1

// Tags that were named lately, each XORed with its version. Every request has a new wattrTag, and
// this spares it the system call.
var wattrNamed [1 << 16]uint64

// wattrAttached returns the calling thread, or nil if the module does not read its journal.
func wattrAttached() *wattrThread {
	t := (*wattrThread)(unsafe.Pointer(getg().m.wattr))
	if t == nil || t.attached == 0 {
		return nil
	}
	return t
}

func wattrNewPage() int {
	const readWrite, privateAnonymous, wipeOnFork, noHugePage = 3, 0x22, 18, 15
	page := wattrSyscall(wattrSysMmap, 0, wattrJournalBytes, readWrite, privateAnonymous, ^uintptr(0))
	if page > 0 {
		wattrSyscall(wattrSysMadvise, uintptr(page), wattrJournalBytes, wipeOnFork, 0, 0)
		wattrSyscall(wattrSysMadvise, uintptr(page), wattrJournalBytes, noHugePage, 0, 0)
	}
	return page
}

func wattrAttach() int {
	if err := wattrConnect(); err < 0 {
		return err
	}
	mp := getg().m
	if mp.wattr == 0 {
		page := wattrNewPage()
		if page < 0 {
			return page
		}
		mp.wattr = uintptr(page)
	}
	t := (*wattrThread)(unsafe.Pointer(mp.wattr))
	request := wattrAttachRequest{journal: uint64(mp.wattr)}
	if err := wattrIoctl(wattrIocAttach, unsafe.Pointer(&request)); err < 0 {
		t.retryAt = nanotime() + wattrRetryNs
		return err
	}
	t.tag = wattrUnknownTag
	t.owner = uint64(request.uid+1) << 32
	t.hasStamps = request.flags&wattrAttachNoStamps == 0
	t.leaseUntil = 0
	return 0
}

// wattrTryAttach returns the calling thread, or nil. After a failure it is quick for a while.
func wattrTryAttach() *wattrThread {
	if wattrIsLoaded() && wattrModule().enabled == 0 {
		return nil
	}
	now := nanotime()
	if t := (*wattrThread)(unsafe.Pointer(getg().m.wattr)); t != nil && now < t.retryAt {
		return nil
	}
	if now < wattrDevice.retryAt || wattrAttach() < 0 {
		return nil
	}
	return wattrAttached()
}

// append returns false if the journal is full. The caller then makes the ioctl, which empties it.
//
//go:nosplit
func (t *wattrThread) append(kind, value uint64) bool {
	head := t.head
	if int32(t.limit-head) <= 0 {
		return false
	}
	entry := &t.entries[head%wattrJournalEntries]
	entry.stamp = wattrStamp()&^wattrEntryKindMask | kind
	entry.value = value
	t.head = head + 1
	return true
}

// version changes if the module may have dropped the tag's labels, or is another.
func (t *wattrThread) version(tag *wattrTag) uint64 {
	return t.owner | uint64(wattrModule().evicted[tag.number%wattrBuckets])
}

func (t *wattrThread) name(tag *wattrTag) {
	// Read before the call, so that an eviction during it leaves the tag stale.
	version := t.version(tag)
	recent := &wattrNamed[tag.number%uint64(len(wattrNamed))]
	if atomic.Load64(recent) != tag.number^version {
		path := wattrPath{
			labels: uint64(uintptr(unsafe.Pointer(&tag.path[0]))),
			bytes:  uint32(len(tag.path)),
		}
		// At one of the module's limits, to ask again at each switch would not help.
		if err := wattrIoctl(wattrIocName, unsafe.Pointer(&path)); err < 0 && err != -wattrEDQUOT {
			return
		}
		atomic.Store64(recent, tag.number^version)
	}
	atomic.Store64(&tag.named, version)
}

// wattrSetTag charges the thread to a tag from now on, or with nil to none.
//
//go:nowritebarrierrec
func wattrSetTag(tag *wattrTag) {
	t, number := wattrAttached(), uint64(0)
	if tag != nil {
		number = tag.number
		if t == nil {
			t = wattrTryAttach()
		}
	}
	if t == nil || t.tag == number {
		return
	}
	if tag != nil && atomic.Load64(&tag.named) != t.version(tag) {
		t.name(tag)
	}
	t.tag = number
	if !t.append(wattrEntrySet, number) && wattrIoctl(wattrIocSetTag, unsafe.Pointer(&t.tag)) < 0 {
		t.tag = wattrUnknownTag
	}
}

// askAdmission returns for how long the budgets over the thread's tag stay in debt.
func (t *wattrThread) askAdmission(flags uint32) uint64 {
	status := wattrModule()
	if status.budgets == 0 {
		return 0
	}
	now := nanotime()
	if now < t.leaseUntil && t.leaseGeneration == status.budgetGeneration && flags == 0 &&
		(t.leaseTag == t.tag || status.allHaveSlack != 0) {
		return 0
	}
	request := wattrAsk{flags: wattrAskAdmission | flags}
	if wattrIoctl(wattrIocAsk, unsafe.Pointer(&request)) < 0 {
		return 0
	}
	t.leaseUntil, t.leaseTag, t.leaseGeneration = now+int64(request.leaseNs), t.tag, request.generation
	return request.delayNs
}
