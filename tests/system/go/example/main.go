// SPDX-License-Identifier: GPL-2.0-or-later

// The smallest program that uses the hook. It builds for any system.
package main

import (
	"context"
	"errors"
	"fmt"

	"wattr.invalid/wattr"
)

func main() {
	wattr.Do(context.Background(), wattr.Labels("tenant", "acme"), func(ctx context.Context) {
		wattr.Call("", func() { fmt.Println(wattr.SQLComment(ctx), errors.Unwrap(wattr.Attach())) })
	})
}
