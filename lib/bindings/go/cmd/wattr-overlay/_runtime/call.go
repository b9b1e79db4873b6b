// SPDX-License-Identifier: MIT

package runtime

import (
	"runtime/internal/atomic"
	"unsafe"
)

// Timed calls. A call adds up the stretches in which its goroutine had a thread. Between them it
// was blocked until it became runnable, and from then on it waited for a CPU.

type wattrCall struct {
	outer *wattrCall
	tag   *wattrTag

	hasStamps bool // or else its times are nanoseconds
	noParts   bool
	load      uint32
	start     uint64
	pausedAt  uint64
	readyAt   uint64
	blocked   uint64
	runnable  uint64
	offCPU    wattrOffCPU // of its threads, in the stretches that have ended
	stretch   wattrReading

	// Culprits come from the one stretch that spent longest off the CPU.
	blamedNs                             uint64
	blamedEpoch, blamedFrom, blamedUntil uint32
}

type wattrReading struct {
	epoch, sequence uint32
	offCPU          wattrOffCPU
}

//go:nosplit
func (c *wattrCall) now() uint64 {
	if c.hasStamps {
		return wattrStamp()
	}
	return uint64(nanotime())
}

// wattrSince allows for clocks of different CPUs that disagree a little.
func wattrSince(from, until uint64) uint64 {
	if int64(until-from) < 0 {
		return 0
	}
	return until - from
}

func (c *wattrCall) ns(time uint64) uint64 {
	if !c.hasStamps {
		return time
	}
	// The product has 128 bits, of which these are the middle 64.
	scale := wattrModule().stampScale
	return time>>32*scale + time&(1<<32-1)*(scale>>32) + time&(1<<32-1)*(scale&(1<<32-1))>>32
}

// read returns the time, and takes the thread's totals with no context switch in between.
func (c *wattrCall) read(reading *wattrReading) uint64 {
	t := wattrAttached()
	if t == nil {
		c.noParts = true
		return c.now()
	}
	for {
		reading.sequence = atomic.Load(&t.sequence)
		t.timedFrom = reading.sequence
		reading.epoch, reading.offCPU = t.epoch, t.offCPU
		if now := c.now(); reading.sequence == atomic.Load(&t.sequence) {
			return now
		}
	}
}

func (c *wattrCall) pause() {
	var end wattrReading
	c.pausedAt = c.read(&end)
	if end.epoch != c.stretch.epoch {
		c.noParts = true
	}
	if end.sequence == c.stretch.sequence {
		return
	}
	from, until := &c.stretch.offCPU, &end.offCPU
	before := c.offCPU.sum()
	c.offCPU.runqueueNs += until.runqueueNs - from.runqueueNs
	c.offCPU.sleepNs += until.sleepNs - from.sleepNs
	c.offCPU.ioWaitNs += until.ioWaitNs - from.ioWaitNs
	c.offCPU.throttledNs += until.throttledNs - from.throttledNs
	if ns := c.offCPU.sum() - before; ns >= c.blamedNs {
		c.blamedNs, c.blamedEpoch = ns, end.epoch
		c.blamedFrom, c.blamedUntil = c.stretch.sequence, end.sequence
	}
}

func (times *wattrOffCPU) sum() uint64 {
	return times.runqueueNs + times.sleepNs + times.ioWaitNs + times.throttledNs
}

func (c *wattrCall) resume() {
	now := c.read(&c.stretch)
	paused, runnable := wattrSince(c.pausedAt, now), uint64(0)
	if c.readyAt != 0 {
		runnable = wattrSince(c.readyAt, now)
	}
	if runnable > paused {
		runnable = paused
	}
	c.runnable += runnable
	c.blocked += paused - runnable
	c.readyAt = 0
}

func (c *wattrCall) begin() {
	wattrSetTag(c.tag)
	if t := wattrAttached(); t != nil {
		if !t.append(wattrEntryCall, 1) {
			wattrIoctl(wattrIocCountCall, nil)
		}
		c.hasStamps = t.hasStamps
	}
	c.load = wattrDevice.loads
	c.start = c.read(&c.stretch)
}

// end records the call under the tag that it was counted for.
func (c *wattrCall) end(id string) {
	wattrSetTag(c.tag)
	c.pause()
	t := wattrAttached()
	if t == nil || wattrModule().stampScale == 0 {
		return
	}
	ns := c.ns(wattrSince(c.start, c.pausedAt))
	// A threshold of 0 wraps, and so is never reached. The values 0 and 1 mean something else.
	if ns <= wattrModule().slowCallNs-1 && t.append(wattrEntryCall, ns|2) {
		return
	}

	request := wattrCallEnd{durationNs: ns, flags: wattrCallNoParts}
	request.idBytes = uint32(copy(request.id[:], id))
	if !c.noParts && c.load == wattrDevice.loads {
		request.flags = 0
		request.offCPU = c.offCPU
		request.offCPU.runqueueNs += c.ns(c.runnable)
		request.pausedNs = c.ns(c.blocked)
		// Another thread's sequence means nothing here.
		if c.blamedEpoch == t.epoch {
			request.from, request.until = c.blamedFrom, c.blamedUntil
		}
	}
	wattrIoctl(wattrIocEndCall, unsafe.Pointer(&request))
}
