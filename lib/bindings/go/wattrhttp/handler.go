// SPDX-License-Identifier: MIT

// Package wattrhttp labels and times the requests of a net/http server.
package wattrhttp

import (
	"context"
	"math"
	"net/http"
	"strconv"
	"strings"

	"wattr.invalid/wattr"
)

// Handler is middleware. It runs each request under its labels, and times it as a call, with
// the trace id of its traceparent header.
type Handler struct {
	// Next serves the request. If it is nil, http.DefaultServeMux does.
	Next http.Handler
	// Labels returns a request's labels. If it is nil, the label is the method: a path would
	// make a row for each id in it.
	Labels func(*http.Request) wattr.LabelSet
	// RefuseOverLimit answers 429 while a budget over the request's labels is in debt.
	RefuseOverLimit bool
}

// In a request's context while a Handler times it, so that one further in does not count it again.
type timedKey struct{}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	wattr.Do(r.Context(), h.labelsOf(r), func(ctx context.Context) {
		// A WebSocket lasts as long as its client likes, and so would always be slow.
		if ctx.Value(timedKey{}) != nil || strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
			h.respond(w, r.WithContext(ctx))
			return
		}
		wattr.Call(traceID(r.Header.Get("Traceparent")), func() {
			h.respond(w, r.WithContext(context.WithValue(ctx, timedKey{}, true)))
		})
	})
}

func (h Handler) respond(w http.ResponseWriter, r *http.Request) {
	if h.RefuseOverLimit && refuse(w) {
		return
	}
	if h.Next == nil {
		http.DefaultServeMux.ServeHTTP(w, r)
	} else {
		h.Next.ServeHTTP(w, r)
	}
}

func (h Handler) labelsOf(r *http.Request) wattr.LabelSet {
	if h.Labels == nil {
		return wattr.Labels("method", r.Method)
	}
	return h.Labels(r)
}

func refuse(w http.ResponseWriter) bool {
	delay := wattr.AdmissionDelay()
	if delay == 0 {
		return false
	}
	wattr.CountRefusal()
	seconds := strconv.Itoa(int(math.Ceil(delay.Seconds())))
	w.Header().Set("Retry-After", seconds)
	http.Error(w, "Over budget. Retry in "+seconds+" s.", http.StatusTooManyRequests)
	return true
}

// traceID takes the second field of VERSION-TRACE-PARENT-FLAGS. One of all zeros is invalid.
func traceID(traceparent string) string {
	if len(traceparent) < 55 || traceparent[2] != '-' || traceparent[35] != '-' {
		return ""
	}
	id := traceparent[3:35]
	if strings.Trim(id, "0123456789abcdef") != "" || strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}
