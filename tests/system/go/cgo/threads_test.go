// SPDX-License-Identifier: GPL-2.0-or-later

//go:build cgo

package cgo

import (
	"context"
	"strconv"
	"testing"
	"time"

	. "wattr.invalid/system/guest"
)

func TestEachThreadOfCHasAJournalOfItsOwn(t *testing.T) {
	for i := 0; i < 4; i++ {
		inThreadOfC(func() {
			As(t, strconv.Itoa(i%2), func(context.Context) { Burn(50 * time.Millisecond) })
		})
	}
	ExpectCPU(t, "0", 100*time.Millisecond)
	ExpectCPU(t, "1", 100*time.Millisecond)
}
