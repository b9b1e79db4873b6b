// SPDX-License-Identifier: MIT

package wattr

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/url"
	"runtime/pprof"
	"sort"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// From <linux/wattr.h>.
const (
	maxDepth         = 16
	maxKeyBytes      = 64
	maxValueBytes    = 256
	labelHeaderBytes = 16
)

// A LabelSet is a list of labels, from coarse to fine.
type LabelSet struct {
	pairs []string
	pprof pprof.LabelSet
}

// Labels takes keys and values in turn. Put coarse labels first.
//
// A key matches [a-z_][a-z0-9_]*, has at most 64 bytes, and is not uid, host, tag or other.
// Labels panics for any other key, and for an odd number of arguments. It takes any value, and
// cuts it to 256 bytes.
func Labels(keysAndValues ...string) LabelSet {
	if len(keysAndValues)%2 != 0 {
		panic("wattr.Labels needs a value for each key")
	}
	pairs := make([]string, len(keysAndValues))
	for i := 0; i < len(pairs); i += 2 {
		key := keysAndValues[i]
		if !isValidKey(key) {
			panic(fmt.Sprintf("wattr: bad label key %q: use at most 64 of a-z, 0-9 and _, "+
				"with no digit first, and not uid, host, tag or other", key))
		}
		pairs[i], pairs[i+1] = key, cut(keysAndValues[i+1], maxValueBytes)
	}
	return LabelSet{pairs, pprof.Labels(keysAndValues...)}
}

func isValidKey(key string) bool {
	switch key {
	case "", "uid", "host", "tag", "other":
		return false
	}
	for i, c := range key {
		if (c < 'a' || c > 'z') && c != '_' && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return len(key) <= maxKeyBytes
}

// cut makes text fit a C string of that size, without cutting a character in two.
func cut(text string, bytes int) string {
	if len(text) > bytes {
		end := bytes
		for end > bytes-(utf8.UTFMax-1) && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end]
	}
	return strings.ReplaceAll(text, "\x00", "?")
}

// A tag is what a context holds. It never changes.
type tag struct {
	number    uint64
	pairs     []string       // all of its keys and values
	inRuntime unsafe.Pointer // the hook's copy
}

type contextKey struct{}

var noTag tag

func tagOf(ctx context.Context) *tag {
	if t, ok := ctx.Value(contextKey{}).(*tag); ok {
		return t
	}
	return &noTag
}

// hash is libwattr's wattr_tag_hash.
func hash(parent uint64, key, value string) uint64 {
	var buffer [8 + maxKeyBytes + 1 + maxValueBytes]byte
	input := binary.LittleEndian.AppendUint64(buffer[:0], parent)
	input = append(append(append(input, key...), 0), value...)
	if number := xxh3(input); number != 0 {
		return number
	}
	return 1
}

func (t *tag) child(labels LabelSet) *tag {
	added := labels.pairs
	if room := 2*maxDepth - len(t.pairs); len(added) > room {
		added = added[:room]
		hook.CountRefusedLabel()
	}
	if len(added) == 0 {
		return t
	}
	pairs := added
	if len(t.pairs) > 0 {
		pairs = append(t.pairs[:len(t.pairs):len(t.pairs)], added...)
	}
	number, path := encode(pairs)
	return &tag{number, pairs, hook.NewTag(number, path)}
}

// encode returns the labels' tag, and a struct wattr_label for each of them.
func encode(pairs []string) (number uint64, path []byte) {
	size := func(i int) int { return labelHeaderBytes + (len(pairs[i])+len(pairs[i+1])+7)&^7 }
	total := 0
	for i := 0; i < len(pairs); i += 2 {
		total += size(i)
	}
	path = make([]byte, total)
	for i, label := 0, path; i < len(pairs); i, label = i+2, label[size(i):] {
		key, value := pairs[i], pairs[i+1]
		number = hash(number, key, value)
		binary.LittleEndian.PutUint64(label, number)
		binary.LittleEndian.PutUint16(label[8:], uint16(len(key)))
		binary.LittleEndian.PutUint16(label[10:], uint16(len(value)))
		copy(label[labelHeaderBytes:], key)
		copy(label[labelHeaderBytes+len(key):], value)
	}
	return number, path
}

// Tag returns the number that the context's labels stand for, or 0 if it has none.
// It is the same as libwattr's, on every host.
func Tag(ctx context.Context) uint64 {
	return tagOf(ctx).number
}

// Label returns the innermost value of a key among the context's labels.
func Label(ctx context.Context, key string) (value string, ok bool) {
	pairs := tagOf(ctx).pairs
	for i := len(pairs) - 2; i >= 0; i -= 2 {
		if pairs[i] == key {
			return pairs[i+1], true
		}
	}
	return "", false
}

// SQLComment returns the context's labels, or only those of keys, as a sqlcommenter comment:
//
//	/*route='%2Forders',tenant='acme'*/
//
// No value can end the comment, or be taken for a placeholder. With no labels, it returns "".
func SQLComment(ctx context.Context, keys ...string) string {
	var sorted, parts []string
	if len(keys) == 0 {
		for i, pairs := 0, tagOf(ctx).pairs; i < len(pairs); i += 2 {
			sorted = append(sorted, pairs[i])
		}
	}
	sorted = append(sorted, keys...)
	sort.Strings(sorted)
	for i, key := range sorted {
		if value, ok := Label(ctx, key); ok && (i == 0 || key != sorted[i-1]) {
			escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
			parts = append(parts, key+"='"+escaped+"'")
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "/*" + strings.Join(parts, ",") + "*/"
}
