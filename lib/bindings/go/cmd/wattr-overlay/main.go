// SPDX-License-Identifier: MIT

// Wattr-overlay adds wattr's hook to the scheduler of a Go program:
//
//	go build -overlay "$(go run wattr.invalid/wattr/cmd/wattr-overlay)"
//
// It writes changed copies of a few of Go's own files into the build cache, and prints the
// name of the overlay. The toolchain itself stays as it is.
//
// From 1.25, go refuses an overlay of a toolchain that it has downloaded. For that, use:
//
//	go build -toolexec "$(go run wattr.invalid/wattr/cmd/wattr-overlay -toolexec)"
package main

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// What "go env" says.
type toolchain struct {
	GOROOT, GOVERSION, GOCACHE, GOMODCACHE string
}

// The file that -overlay takes.
type overlay struct {
	Replace map[string]string
}

func main() {
	if len(os.Args) > 3 && os.Args[1] == wrapArgument {
		os.Exit(wrapTool(os.Args[2], os.Args[3], os.Args[4:]))
	}
	forToolexec := flag.Bool("toolexec", false, "print a value for -toolexec, and not for -overlay")
	flag.Parse()
	value, err := generate(*forToolexec)
	if err != nil {
		fmt.Fprintln(os.Stderr, "wattr-overlay:", err)
		// With an empty value, the build would go on without the hook.
		fmt.Println("/wattr-overlay-failed")
		os.Exit(1)
	}
	fmt.Println(value)
}

func generate(forToolexec bool) (string, error) {
	if flag.NArg() > 0 {
		return "", fmt.Errorf("unexpected argument %q; the only option is -toolexec", flag.Arg(0))
	}
	tools, err := findToolchain()
	if err != nil {
		return "", err
	}
	path, err := tools.writeOverlay(forToolexec)
	if err != nil || !forToolexec {
		return path, err
	}
	return installWrapper(path)
}

// findToolchain asks the go that is running this, which need not be the one on the PATH.
func findToolchain() (tools toolchain, err error) {
	program := "go"
	if root := build.Default.GOROOT; root != "" {
		program = filepath.Join(root, "bin", "go")
	}
	command := exec.Command(program, "env", "-json", "GOROOT", "GOVERSION", "GOCACHE", "GOMODCACHE")
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return tools, fmt.Errorf("%s env: %w", program, err)
	}
	return tools, json.Unmarshal(output, &tools)
}

func (tools toolchain) writeOverlay(forToolexec bool) (string, error) {
	var minor int
	_, err := fmt.Sscanf(tools.GOVERSION, "go1.%d", &minor)
	if err != nil || minor < oldestMinor || minor > newestMinor {
		return "", fmt.Errorf("this is %s, and the hook fits Go 1.%d to 1.%d. Use one of those, "+
			"or a newer wattr", tools.GOVERSION, oldestMinor, newestMinor)
	}
	if !forToolexec && minor >= 25 && strings.HasPrefix(tools.GOROOT, tools.GOMODCACHE+"/") {
		return "", fmt.Errorf("go allows no overlay of a toolchain that it has downloaded. "+
			"Build with: %s", `-toolexec "$(go run wattr.invalid/wattr/cmd/wattr-overlay -toolexec)"`)
	}
	sources := filepath.Join(tools.GOROOT, "src")
	files, err := patchSources(sources, minor)
	if err != nil {
		return "", fmt.Errorf("%s is not %s as released: %w", sources, tools.GOVERSION, err)
	}

	// fmt prints a map in the order of its keys.
	digest := sha256.Sum256([]byte(fmt.Sprint(files)))
	directory := filepath.Join(tools.GOCACHE, fmt.Sprintf("wattr-%x", digest[:12]))
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return "", err
	}
	result := overlay{Replace: map[string]string{}}
	for name, text := range files {
		replacement := filepath.Join(directory, filepath.Base(name))
		result.Replace[filepath.Join(sources, name)] = replacement
		if err := replaceFile(replacement, []byte(text), 0o644); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return "", err
	}
	path := filepath.Join(directory, "overlay.json")
	return path, replaceFile(path, encoded, 0o644)
}

// replaceFile is atomic, since another build may be reading the file.
func replaceFile(path string, content []byte, mode os.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), "new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if _, err := file.Write(content); err != nil {
		file.Close()
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if err := os.Chmod(file.Name(), mode); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
