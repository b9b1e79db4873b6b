// SPDX-License-Identifier: GPL-2.0-or-later

// The middleware and the standard library's pools, in a guest that counts instructions.
package web

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	. "wattr.invalid/system/guest"
	"wattr.invalid/wattr"
	"wattr.invalid/wattr/wattrhttp"
)

const ms = time.Millisecond

func byHeader(r *http.Request) wattr.LabelSet {
	return wattr.Labels("tenant", r.Header.Get("Tenant"))
}

func serve(t *testing.T, handler http.Handler, tenant string, headers ...string) *http.Response {
	request, recorder := httptest.NewRequest("GET", "/", nil), httptest.NewRecorder()
	request.Header.Set("Tenant", Tenant(t, tenant))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	handler.ServeHTTP(recorder, request)
	return recorder.Result()
}

func get(t *testing.T, server *httptest.Server, tenant string) {
	request, _ := http.NewRequest("GET", server.URL, nil)
	request.Header.Set("Tenant", Tenant(t, tenant))
	response, err := server.Client().Do(request)
	if err != nil {
		t.Error(err)
		return
	}
	io.Copy(io.Discard, response.Body)
	response.Body.Close()
}

func wattrctl(t *testing.T, arguments ...string) []byte {
	output, err := exec.Command("wattrctl", arguments...).Output()
	Check(t, err)
	return output
}

func TestEachRequestOfAConnectionIsACallOfItsOwnTenant(t *testing.T) {
	work := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { Burn(2 * ms) })
	inner := wattrhttp.Handler{Next: work, Labels: func(*http.Request) wattr.LabelSet {
		return wattr.Labels()
	}}
	server := httptest.NewServer(wattrhttp.Handler{Next: inner, Labels: byHeader})
	defer server.Close()
	for i := 0; i < 30; i++ {
		get(t, server, []string{"a", "a", "b"}[i%3])
	}
	ExpectCPU(t, "a", 40*ms)
	ExpectCPU(t, "b", 20*ms)
	if a, b := RowOf(t, "a").Calls, RowOf(t, "b").Calls; a != 20 || b != 10 {
		t.Errorf("%d and %d calls", a, b)
	}
}

// expectNoMoreCharges fails if the first tenant's row moves during others' work.
func expectNoMoreCharges(t *testing.T, others func(context.Context)) {
	time.Sleep(5 * ms)
	before := RowOf(t, "first")
	As(t, "second", others)
	if after := RowOf(t, "first"); before.CPU == 0 || after != before {
		t.Errorf("the first tenant went from %v to %v", before, after)
	}
}

func TestTheClientsPoolDoesNotChargeTheFirstTenant(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		t.Run("HTTP"+version, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.NotFoundHandler())
			server.EnableHTTP2 = version == "2"
			server.StartTLS()
			defer server.Close()
			As(t, "first", func(context.Context) { get(t, server, "") })
			expectNoMoreCharges(t, func(context.Context) {
				for i := 0; i < 20; i++ {
					get(t, server, "")
				}
			})
		})
	}
}

// A database reports each connection that is opened or closed.
type database struct{ events chan string }

// Like that of MySQL's driver, a connection has a goroutine of its own.
type connection struct {
	database
	pings chan bool
}

func (d database) Connect(context.Context) (driver.Conn, error) {
	c := connection{d, make(chan bool)}
	go func() {
		for range c.pings {
			Burn(ms)
		}
	}()
	d.events <- "open"
	return c, nil
}

func (database) Driver() driver.Driver                 { return nil }
func (c connection) Ping(context.Context) error        { c.pings <- true; return nil }
func (c connection) Close() error                      { c.events <- "close"; return nil }
func (connection) Begin() (driver.Tx, error)           { return nil, errors.New("unused") }
func (connection) Prepare(string) (driver.Stmt, error) { return nil, errors.New("unused") }

func TestTheDatabasePoolDoesNotChargeTheFirstTenant(t *testing.T) {
	var pool *sql.DB
	var held *sql.Conn
	var err error
	events := make(chan string, 10)
	As(t, "first", func(ctx context.Context) {
		pool = sql.OpenDB(database{events})
		pool.SetMaxOpenConns(1)
		pool.SetConnMaxLifetime(time.Second)
		held, err = pool.Conn(ctx)
	})
	Check(t, err)
	expectNoMoreCharges(t, func(ctx context.Context) {
		Check(t, held.PingContext(ctx))
		// The pool's opener replaces the broken connection, and its cleaner closes the new one.
		time.AfterFunc(10*ms, func() { held.Raw(func(any) error { return driver.ErrBadConn }) })
		Check(t, pool.PingContext(ctx))
		if got := <-events + <-events + <-events + <-events; got != "opencloseopenclose" {
			t.Error(got)
		}
	})
}

func TestATenantOverItsBudgetGets429(t *testing.T) {
	wattrctl(t, "budget", "set", "--where", "tenant="+Tenant(t, "greedy"), "--cpus", "0.1")
	defer wattrctl(t, "budget", "clear", "--where", "tenant="+Tenant(t, "greedy"))
	handler := wattrhttp.Handler{Labels: byHeader, RefuseOverLimit: true,
		Next: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { Burn(ms) })}
	refused, start := 0, time.Now()
	for time.Since(start) < 2*time.Second {
		if response := serve(t, handler, "greedy"); response.StatusCode == 429 {
			refused++
			if after := response.Header.Get("Retry-After"); after != "1" {
				t.Fatal("Retry-After:", after)
			}
			if status := serve(t, handler, "other").StatusCode; status != 200 {
				t.Fatal("the other tenant got", status)
			}
			time.Sleep(10 * ms)
		}
	}
	// The rate for two seconds, and the burst.
	ExpectCPU(t, "greedy", 210*ms)
	counted := wattrctl(t, "budget", "list", "-i", "10ms", "--format", "csv", "--no-headings", "-o", "refusals")
	if string(counted) != strconv.Itoa(refused)+"\n" {
		t.Errorf("%d refusals were counted as %s", refused, counted)
	}
}

func TestPaceKeepsGoroutinesToTheirBudget(t *testing.T) {
	wattrctl(t, "budget", "set", "tenant="+Tenant(t, "paced"), "--cpus", "0.2")
	defer wattrctl(t, "budget", "clear", "tenant="+Tenant(t, "paced"))
	var group sync.WaitGroup
	As(t, "paced", func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		for i := 0; i < 4; i++ {
			group.Add(1)
			go func() {
				defer group.Done()
				for wattr.Pace(ctx) == nil && ctx.Err() == nil {
					Burn(ms)
				}
			}()
		}
		group.Wait()
	})
	ExpectCPU(t, "paced", 420*ms)
}

func TestASlowRequestSaysWhereItsTimeWent(t *testing.T) {
	const trace = "0af7651916cd43dd8448eb211c80319c"
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	handler := wattrhttp.Handler{Labels: byHeader,
		Next: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			Burn(30 * ms)
			time.Sleep(200 * ms)
			// Ten times, another goroutine has the only CPU.
			for i := 0; i < 10; i++ {
				go Burn(5 * ms)
				runtime.Gosched()
			}
		})}
	serve(t, handler, "slow", "Traceparent", "00-"+trace+"-b7ad6b7169203331-01")

	var list struct{ Calls []map[string]any }
	output := wattrctl(t, "slow", "--where", "tenant="+Tenant(t, "slow"), "--format", "json")
	Check(t, json.Unmarshal(output, &list))
	if len(list.Calls) != 1 || list.Calls[0]["id"] != trace {
		t.Fatalf("%s", output)
	}
	for key, expected := range map[string]time.Duration{
		"duration_ns": 280 * ms, "cpu_ns": 30 * ms, "blocked_ns": 200 * ms, "runqueue_ns": 50 * ms,
	} {
		actual := time.Duration(list.Calls[0][key].(float64))
		t.Log(key, actual)
		// The scheduler now and then lets the handler go first, which skips one wait.
		if actual < expected-6*ms || actual > expected+3*ms {
			t.Errorf("%s is %v, and not %v", key, actual, expected)
		}
	}
}
