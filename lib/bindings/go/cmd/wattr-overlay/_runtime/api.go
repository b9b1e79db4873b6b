// SPDX-License-Identifier: MIT

package runtime

import "unsafe"

// What the package wattr calls; see its runtimeHook.

type wattrHook struct{}

// WattrHook is how the package wattr finds the hook.
func (*Frames) WattrHook() any { return wattrHook{} }

func (wattrHook) Attach() uintptr {
	err := 0
	systemstack(func() {
		if wattrAttached() == nil {
			err = wattrAttach()
			wattrSetTag(getg().m.curg.wattr.tag)
		}
	})
	return uintptr(-err)
}

func (wattrHook) NewTag(number uint64, path []byte) unsafe.Pointer {
	return unsafe.Pointer(&wattrTag{number: number, path: path})
}

func (wattrHook) SwapTag(tag unsafe.Pointer) unsafe.Pointer {
	gp := getg()
	before := gp.wattr.tag
	gp.wattr.tag = (*wattrTag)(tag)
	systemstack(func() { wattrSetTag(gp.wattr.tag) })
	return unsafe.Pointer(before)
}

func (wattrHook) CountRefusedLabel() {
	systemstack(func() {
		if wattrAttached() != nil {
			wattrIoctl(wattrIocRefuseLabel, nil)
		}
	})
}

func (wattrHook) BeginCall() {
	gp := getg()
	c := &wattrCall{outer: gp.wattr.call, tag: gp.wattr.tag}
	systemstack(func() {
		c.begin()
		gp.wattr.call = c
	})
}

func (wattrHook) EndCall(id string) {
	gp := getg()
	systemstack(func() {
		c := gp.wattr.call
		gp.wattr.call = c.outer
		c.end(id)
		wattrSetTag(gp.wattr.tag)
	})
}

func (wattrHook) AskAdmission(isRefusal bool) (delayNs uint64) {
	gp, flags := getg(), uint32(0)
	if isRefusal {
		flags = wattrAskRefusal
	}
	systemstack(func() {
		wattrSetTag(gp.wattr.tag)
		if t := wattrAttached(); t != nil {
			delayNs = t.askAdmission(flags)
		}
	})
	return delayNs
}
