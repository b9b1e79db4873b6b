// SPDX-License-Identifier: MIT

package runtime

import "unsafe"

// What the hook needs of <linux/wattr.h>, which documents it.

const (
	wattrDevicePath     = "/dev/wattr\x00"
	wattrJournalBytes   = 4096
	wattrJournalEntries = 128
	wattrBuckets        = 16384

	wattrEntrySet      = 0
	wattrEntryCall     = 3
	wattrEntryKindMask = 3

	wattrAttachNoStamps = 0x1
	wattrCallNoParts    = 0x1
	wattrAskAdmission   = 0x1
	wattrAskRefusal     = 0x2

	wattrIO   = 0xea << 8
	wattrIOW  = wattrIO | 1<<30
	wattrIOWR = wattrIO | 3<<30

	wattrIocSetTag      = wattrIOW | 0x00 | 8<<16
	wattrIocAttach      = wattrIOWR | 0x03 | unsafe.Sizeof(wattrAttachRequest{})<<16
	wattrIocName        = wattrIOW | 0x05 | unsafe.Sizeof(wattrPath{})<<16
	wattrIocRefuseLabel = wattrIO | 0x06
	wattrIocAsk         = wattrIOWR | 0x0d | unsafe.Sizeof(wattrAsk{})<<16
	wattrIocCountCall   = wattrIO | 0x0e
	wattrIocEndCall     = wattrIOW | 0x20 | unsafe.Sizeof(wattrCallEnd{})<<16
	wattrIocOpenHandle  = wattrIO | 0x28
)

type wattrOffCPU struct {
	runqueueNs, sleepNs, ioWaitNs, throttledNs uint64
}

// The module changes it only on the thread's own CPU, so it needs no memory barrier.
type wattrJournal struct {
	head, limit, attached      uint32
	timedFrom, epoch, sequence uint32
	offCPU                     wattrOffCPU
	_                          [2]uint32
	entries                    [wattrJournalEntries]struct{ stamp, value uint64 }
}

type wattrStatus struct {
	abiVersion, enabled, budgets, stampKHz     uint32
	hasEvicted, budgetGeneration, allHaveSlack uint32
	_                                          [5]uint32
	stampScale, slowCallNs                     uint64
	evicted                                    [wattrBuckets]uint32
}

type wattrAttachRequest struct {
	journal    uint64
	flags, uid uint32
}

type wattrPath struct {
	root, labels uint64
	bytes, _     uint32
}

type wattrAsk struct {
	maxSleepNs, delayNs, leaseNs, leaseUnits, _ uint64
	flags, generation, cover, _                 uint32
}

type wattrCallEnd struct {
	durationNs                  uint64
	offCPU                      wattrOffCPU
	pausedNs                    uint64
	from, until, flags, idBytes uint32
	id                          [64]byte
}
