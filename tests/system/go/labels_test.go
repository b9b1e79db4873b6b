// SPDX-License-Identifier: GPL-2.0-or-later

// What needs no module.
package system

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"reflect"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"

	"wattr.invalid/wattr"
)

func with(ctx context.Context, pairs ...string) (inside context.Context) {
	wattr.Do(ctx, wattr.Labels(pairs...), func(ctx context.Context) { inside = ctx })
	return inside
}

func expect(t *testing.T, actual, expected any) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %#v, expected %#v", actual, expected)
	}
}

var none = context.Background()

func TestHostTagsAreThoseOfLibwattr(t *testing.T) {
	parent, count := with(none, "tenant", "acme"), 0
	file, err := os.Open(os.Getenv("WATTR_TAG_VECTORS"))
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(file); lines.Scan(); count++ {
		fields := strings.SplitN(lines.Text(), " ", 3)
		if tag := wattr.Tag(with(parent, fields[1:]...)); fmt.Sprint(tag) != fields[0] {
			t.Fatalf("%d and %d bytes give %d, and not %s", len(fields[1]), len(fields[2]), tag, fields[0])
		}
	}
	expect(t, count, 64*257)
}

func TestHostValuesAreMadeToFit(t *testing.T) {
	long := strings.Repeat("x", 254)
	for value, expected := range map[string]string{
		"a\x00b": "a?b", long + "é": long + "é", long + "€": long, long + "abc": long + "ab",
	} {
		actual, _ := wattr.Label(with(none, "k", value), "k")
		expect(t, actual, expected)
	}
}

func TestHostLabelsPastTheSixteenthAreDropped(t *testing.T) {
	ctx := none
	for i := 1; i <= 15; i++ {
		ctx = with(ctx, "depth", strconv.Itoa(i))
	}
	expect(t, wattr.Tag(with(ctx, "a", "1", "b", "2")), wattr.Tag(with(ctx, "a", "1")))
	expect(t, wattr.SQLComment(with(with(ctx, "a", "1"), "b", "2")), "/*a='1',depth='15'*/")
}

func TestHostSiblingsDoNotShareLabels(t *testing.T) {
	parent := with(with(with(none, "a", "1"), "b", "2"), "c", "3")
	first, second := with(parent, "d", "first"), with(parent, "d", "second")
	expect(t, wattr.SQLComment(first, "d")+wattr.SQLComment(second, "d"), "/*d='first'*//*d='second'*/")
}

func TestHostBadKeysPanic(t *testing.T) {
	for _, pairs := range [][]string{
		{"", "x"}, {"1a", "x"}, {"A", "x"}, {"a.b", "x"}, {"é", "x"}, {"uid", "x"}, {"other", "x"},
		{strings.Repeat("k", 65), "x"}, {"alone"},
	} {
		func() {
			defer func() { expect(t, strings.HasPrefix(fmt.Sprint(recover()), "wattr"), true) }()
			wattr.Labels(pairs...)
		}()
	}
}

func TestHostSQLComment(t *testing.T) {
	ctx := with(with(none, "tenant", "old", "route", "/a b+c"), "tenant", "*/'?$1é")
	expect(t, wattr.SQLComment(ctx), "/*route='%2Fa%20b%2Bc',tenant='%2A%2F%27%3F%241%C3%A9'*/")
	expect(t, wattr.SQLComment(ctx, "route", "absent", "route"), "/*route='%2Fa%20b%2Bc'*/")
	expect(t, wattr.SQLComment(ctx, "absent")+wattr.SQLComment(none), "")
}

// Go 1.19 leaves out the labels of the goroutine that takes the profile, so another one does.
func isInProfile(text string) bool {
	var profile bytes.Buffer
	done := make(chan bool)
	go func() {
		pprof.SetGoroutineLabels(none)
		done <- pprof.Lookup("goroutine").WriteTo(&profile, 1) == nil
	}()
	return <-done && strings.Contains(profile.String(), text)
}

func TestHostDoSetsPprofLabelsAndDetachClearsThem(t *testing.T) {
	wattr.Do(none, wattr.Labels("tenant", "profiled"), func(ctx context.Context) {
		value, _ := pprof.Label(ctx, "tenant")
		expect(t, value, "profiled")
		expect(t, isInProfile(`"tenant":"profiled"`), true)
		wattr.Detach()
		expect(t, isInProfile("profiled"), false)
		wattr.SetGoroutineLabels(ctx)
		expect(t, isInProfile(`"tenant":"profiled"`), true)
	})
	expect(t, isInProfile("profiled"), false)
}
