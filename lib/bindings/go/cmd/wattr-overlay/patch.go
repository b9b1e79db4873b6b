// SPDX-License-Identifier: MIT

package main

import (
	"embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"sort"
	"strings"
)

// The versions of Go whose scheduler has been read and tested. Fitting anchors are not enough:
// 1.22 added a second way to switch goroutines, and changed none of them.
const oldestMinor, newestMinor = 19, 26

// The hook is appended to files that the runtime has, and so uses their imports.
//
//go:embed _runtime/*
var hookFiles embed.FS

type place int

const (
	atStart place = iota // of a function
	atEnd                // of a struct
	before               // a statement
	after
)

// An insertion adds code to a line, so that line numbers stay as they are.
type insertion struct {
	file        string
	declaration string // a function, a method or a type
	place       place
	statement   string // a part of the one statement that is meant
	code        string
	since       int // the first minor version that needs it
}

var insertions = []insertion{
	{"runtime/runtime2.go", "g", atEnd, "", "wattr wattrGoroutine", 0},
	{"runtime/runtime2.go", "m", atEnd, "", "wattr uintptr", 0},
	// Exactly where pprof's labels are inherited, which leaves out the runtime's own goroutines.
	{"runtime/proc.go", "newproc1", after, "newg.labels = ", "wattrOnCreate(newg, callerpc)", 0},
	{"runtime/proc.go", "", after, "gp.labels = nil", "gp.wattr = wattrGoroutine{}", 0},
	{"runtime/proc.go", "casgstatus", atStart, "", "if gp.wattr.call != nil && newval == _Grunnable { wattrOnReady(gp) }", 0},
	{"runtime/proc.go", "execute", before, "gogo(&gp.sched)", "wattrOnRun(gp)", 0},
	{"runtime/proc.go", "dropg", atStart, "", "if gp := getg().m.curg; gp.wattr.call != nil { wattrOnStop(gp) }", 0},
	{"runtime/coro.go", "coroswitch_m", atStart, "", "wattrOnStop(gp)", 22},
	{"runtime/coro.go", "coroswitch_m", before, "gogo(&gnext.sched)", "wattrOnRun(gnext)", 22},
	{"runtime/proc.go", "stealWork", atStart, "", "wattrOnIdle()", 0},
	{"runtime/proc.go", "findRunnable", before, "netpoll(delay)", "wattrOnIdle()", 0},
	{"runtime/proc.go", "mPark", atStart, "", "wattrOnIdle()", 0},
	{"runtime/proc.go", "mexit", before, "unminit()", "wattrOnLeaveThread()", 0},
	{"runtime/proc.go", "dropm", before, "unminit()", "wattrOnLeaveThread()", 0},
	{"database/sql/sql.go", "conn", before, "connector.Connect(ctx)",
		"defer runtime.WattrOnConnect(runtime.WattrOnConnect(true))", 0},
}

// A source is a file of Go, and its syntax.
type source struct {
	text      string
	positions *token.FileSet
	tree      *ast.File
}

func parse(name string, text []byte) (*source, error) {
	s := &source{text: string(text), positions: token.NewFileSet()}
	var err error
	s.tree, err = parser.ParseFile(s.positions, name, text, parser.SkipObjectResolution)
	return s, err
}

func (s *source) offset(position token.Pos) int {
	return s.positions.File(position).Offset(position)
}

// declaration returns the body of a function or the fields of a struct; or, for "", the file.
func (s *source) declaration(name string) (found ast.Node) {
	if name == "" {
		return s.tree
	}
	ast.Inspect(s.tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Name.Name == name && node.Body != nil {
				found = node.Body
			}
			return false
		case *ast.TypeSpec:
			if fields, ok := node.Type.(*ast.StructType); ok && node.Name.Name == name {
				found = fields
			}
		}
		return true
	})
	return found
}

// statements returns the calls and assignments in a block whose text has that part.
func (s *source) statements(within ast.Node, part string) (found []ast.Stmt) {
	ast.Inspect(within, func(node ast.Node) bool {
		block, ok := node.(*ast.BlockStmt)
		for i := 0; ok && i < len(block.List); i++ {
			switch statement := block.List[i]; statement.(type) {
			case *ast.ExprStmt, *ast.AssignStmt:
				if strings.Contains(s.text[s.offset(statement.Pos()):s.offset(statement.End())], part) {
					found = append(found, statement)
				}
			}
		}
		return true
	})
	return found
}

type edit struct {
	offset int
	text   string
}

func (s *source) locate(in insertion) (edit, error) {
	body := s.declaration(in.declaration)
	switch {
	case body == nil:
		return edit{}, fmt.Errorf("%s does not declare %s", in.file, in.declaration)
	case in.place == atStart:
		return edit{s.offset(body.Pos()) + 1, in.code + ";"}, nil
	case in.place == atEnd:
		return edit{s.offset(body.End()) - 1, in.code}, nil
	}
	found := s.statements(body, in.statement)
	switch {
	case len(found) != 1:
		return edit{}, fmt.Errorf("%s has %q %d times, and not once", in.file, in.statement, len(found))
	case in.place == before:
		return edit{s.offset(found[0].Pos()), in.code + ";"}, nil
	default:
		return edit{s.offset(found[0].End()), ";" + in.code}, nil
	}
}

func patchFile(path string, wanted []insertion) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	s, err := parse(path, text)
	if err != nil {
		return "", err
	}
	edits := make([]edit, len(wanted))
	for i, in := range wanted {
		if edits[i], err = s.locate(in); err != nil {
			return "", err
		}
	}
	sort.Slice(edits, func(i, j int) bool { return edits[i].offset > edits[j].offset })
	patched := s.text
	for _, e := range edits {
		patched = patched[:e.offset] + e.text + patched[e.offset:]
	}
	// With -toolexec, stack traces would otherwise name our copy.
	return "//line " + path + ":1\n" + patched, nil
}

// hookDeclarations returns the hook's files of Go as one text, without their imports.
func hookDeclarations() (string, error) {
	entries, err := hookFiles.ReadDir("_runtime")
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".go" {
			continue
		}
		text, err := hookFiles.ReadFile("_runtime/" + entry.Name())
		if err != nil {
			return "", err
		}
		s, err := parse(entry.Name(), text)
		if err != nil {
			return "", err
		}
		imports := s.tree.Decls[0]
		fmt.Fprintf(&all, "\n//line wattr_%s:%d\n%s", entry.Name(),
			s.positions.Position(imports.End()).Line, s.text[s.offset(imports.End()):])
	}
	return all.String(), nil
}

// patchSources returns the new text of each file that changes under GOROOT/src.
func patchSources(directory string, minor int) (map[string]string, error) {
	byFile := map[string][]insertion{}
	for _, in := range insertions {
		if minor >= in.since {
			byFile[in.file] = append(byFile[in.file], in)
		}
	}
	files := map[string]string{}
	for name, wanted := range byFile {
		patched, err := patchFile(filepath.Join(directory, name), wanted)
		if err != nil {
			return nil, err
		}
		files[name] = patched
	}
	hook, err := hookDeclarations()
	if err != nil {
		return nil, err
	}
	files["runtime/proc.go"] += hook

	for _, architecture := range []string{"amd64", "arm64"} {
		name := "runtime/sys_linux_" + architecture + ".s"
		theirs, err := os.ReadFile(filepath.Join(directory, name))
		if err != nil {
			return nil, err
		}
		ours, err := hookFiles.ReadFile("_runtime/" + architecture + ".s")
		if err != nil {
			return nil, err
		}
		files[name] = string(theirs) + "\n" + string(ours)
	}
	return files, nil
}
