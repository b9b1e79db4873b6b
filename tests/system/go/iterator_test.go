// SPDX-License-Identifier: GPL-2.0-or-later

//go:build go1.23

package system

import (
	"context"
	"iter"
	"testing"

	. "wattr.invalid/system/guest"
)

// iter.Pull switches between goroutines without the scheduler.
func TestGuestAnIteratorKeepsItsOwnLabels(t *testing.T) {
	next, stop := iter.Pull(func(yield func(int) bool) {
		As(t, "producer", func(context.Context) {
			for yield(0) {
				Burn(ms)
			}
		})
	})
	defer stop()
	next()
	As(t, "consumer", func(context.Context) {
		for i := 0; i < 10; i++ {
			next()
			Burn(2 * ms)
		}
	})
	ExpectCPU(t, "producer", 10*ms)
	ExpectCPU(t, "consumer", 20*ms)
}
