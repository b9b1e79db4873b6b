// SPDX-License-Identifier: MIT

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// With -toolexec, go runs: wattr-overlay -wrap OVERLAY TOOL ARGUMENT...
const wrapArgument = "-wrap"

// installWrapper returns the value for -toolexec. It copies this program, which "go run" deletes.
func installWrapper(overlayPath string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	wrapper := filepath.Join(filepath.Dir(overlayPath), "wattr-overlay")
	return fmt.Sprintf(`"%s" %s "%s"`, wrapper, wrapArgument, overlayPath),
		replaceFile(wrapper, program, 0o755)
}

// wrapTool returns the tool's exit status.
func wrapTool(overlayPath, tool string, arguments []string) int {
	var failure *exec.ExitError
	err := runTool(overlayPath, tool, arguments)
	switch {
	case err == nil:
		return 0
	case errors.As(err, &failure) && failure.Exited():
		return failure.ExitCode()
	default:
		fmt.Fprintln(os.Stderr, "wattr-overlay:", err)
		return 1
	}
}

func runTool(overlayPath, tool string, arguments []string) error {
	name := filepath.Base(tool)
	isVersion := len(arguments) == 1 && arguments[0] == "-V=full"
	if name == "compile" && isVersion {
		// The build cache knows only the original files, so it must take this for another compiler.
		version, err := exec.Command(tool, arguments...).Output()
		fmt.Println(strings.TrimSpace(string(version)), filepath.Base(filepath.Dir(overlayPath)))
		return err
	}
	if name == "compile" || name == "asm" {
		if err := replaceArguments(overlayPath, arguments); err != nil {
			return err
		}
	}
	command := exec.Command(tool, arguments...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}

func replaceArguments(overlayPath string, arguments []string) error {
	var files overlay
	encoded, err := os.ReadFile(overlayPath)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, &files); err != nil {
		return err
	}
	for i, argument := range arguments {
		path, err := filepath.Abs(argument)
		if err != nil {
			return err
		}
		if replacement, ok := files.Replace[path]; ok {
			arguments[i] = replacement
		}
	}
	return nil
}
