//go:build mage

package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/magefile/mage/sh"

	"github.com/heavylock/heavy-lock/magehelpers"
)

// Wine cross-compiles the tests that apply to Windows, and runs them under Wine.
// It needs Debian's wine64 and binutils-mingw-w64-x86-64.
func Wine() error {
	defer magehelpers.Hold()()
	dir, err := os.MkdirTemp("", "heavy-lock-wine")
	if err != nil {
		return err
	}
	defer func() { _ = sh.Rm(dir) }()
	env := map[string]string{
		"WINEPREFIX":       dir + "/prefix",
		"WINEDEBUG":        "-all",
		"WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
		"LOCKTEST_BIN":     "Z:" + strings.ReplaceAll(dir+"/bin", "/", `\`),
	}
	defer func() { _ = sh.RunWith(env, wineServer, "--kill") }() // the server of this prefix alone
	if err := prepareWine(dir, env); err != nil {
		return err
	}
	if err := buildForWine(dir + "/bin/"); err != nil {
		return err
	}
	env["GOOS"] = "windows"
	env["GOARCH"] = "amd64"
	return sh.RunWithV(env, "go", "test", "-count=1", "-timeout=30m", "-overlay", dir+"/overlay.json", "-exec", wine, "./...")
}

// wine runs without address randomisation. Debian's has no preloader, so now and
// then a new process would find its heap where Windows has a fixed page, and fail.
const wine = "setarch -R /usr/lib/wine/wine64"

const wineServer = "/usr/lib/wine/wineserver"

// prepareWine starts Wine, and makes up for three things that Go needs and Wine 8 lacks.
func prepareWine(dir string, env map[string]string) error {
	goroot, err := sh.Output("go", "env", "GOROOT")
	if err != nil {
		return err
	}
	for name, content := range map[string]string{
		// The runtime wants ProcessPrng, from a library that Wine lacks.
		"random.def": "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n",
		// os.RemoveAll wants a kind of delete that Wine refuses.
		"delete.go":    "package windows\n\nfunc init() { TestDeleteatFallback = true }\n",
		"overlay.json": fmt.Sprintf(`{"Replace": {%q: %q}}`, goroot+"/src/internal/syscall/windows/for_wine.go", dir+"/delete.go"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	for _, line := range [][]string{
		strings.Fields(wine + " winecfg -v win10"), // a new prefix claims to be Windows 7
		{"x86_64-w64-mingw32-as", "-o", dir + "/nothing.o", os.DevNull},
		{"x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", dir + "/prefix/drive_c/windows/system32/bcryptprimitives.dll", dir + "/nothing.o", dir + "/random.def"},
		// Wine's services keep the output of the program that starts them, and go test fails
		// a test whose output stays open. So start them here, to stay for 30 minutes.
		{wineServer, "--wait"},
		{wineServer, "--persistent=1800"},
		strings.Fields(wine + " cmd /c exit"),
	} {
		if err := sh.RunWith(env, line[0], line[1:]...); err != nil {
			return err
		}
	}
	return nil
}

// buildForWine builds the programs that the tests need, since Wine has no go.
func buildForWine(bin string) error {
	windows := map[string]string{"GOOS": "windows", "GOARCH": "amd64"}
	taskFlags, err := os.ReadFile("tools/task.goflags")
	if err != nil {
		return err
	}
	forTask := maps.Clone(windows)
	forTask["GOFLAGS"] = strings.TrimSpace(string(taskFlags))
	if err := sh.RunWith(windows, "go", "build", "-o", bin, "./cmd/heavy-lock"); err != nil {
		return err
	}
	if err := sh.RunWith(forTask, "go", "-C", "tools", "build", "-o", bin, "github.com/go-task/task/v3/cmd/task"); err != nil {
		return err
	}
	return sh.Run("go", "run", "github.com/magefile/mage", "-d", "testdata/mage", "-goos", "windows", "-goarch", "amd64", "-compile", bin+"magefile.exe")
}
