//go:build linux && real

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// installNodeTools returns a folder for PATH that has pnpm and turbo.
func installNodeTools(t *testing.T) string {
	s := locktest.New(t)
	s.Run("npm", "install", "--no-audit", "--no-fund", "--prefix", s.Dir, "pnpm@10.34.10", "turbo@2.11.14")
	return s.In("node_modules/.bin")
}

// writeTurborepo writes a repository with nothing in it about the lock. The build of
// each package is a pieceOfWork.
func (s sandbox) writeTurborepo(packages int) {
	s.Write("package.json", `{"name": "root", "packageManager": "pnpm@10.34.10", "scripts": {"build": "turbo run build"}}`)
	s.Write("pnpm-workspace.yaml", "packages: ['packages/*']\n")
	s.Write("turbo.json", `{"tasks": {"build": {}}}`)
	for i := range packages {
		s.Write(fmt.Sprintf("packages/p%d/package.json", i),
			fmt.Sprintf(`{"name": "p%d", "scripts": {"build": "cd ../.. && NAME=%d && %s"}}`, i, i, pieceOfWork))
	}
}

func TestRealTurborepoBuildsThroughTheShims(t *testing.T) {
	locktest.Need(t, "npm", "node")
	tools := installNodeTools(t)
	for settings, atOnce := range map[string]int{
		"slots = 1": 6, "slots = 4": 6, "slots = 1\nsteps = 4": 4, "slots = 4\nguard = true\nidle = '30s'\nsteps = 4": 4,
	} {
		t.Run(settings, func(t *testing.T) {
			s := parallel(t)
			// Turborepo drops every variable of ours, so the test's own files are found through HOME.
			s.Path = s.In("home/.cache/heavy-process.lock")
			s.Write("home/.config/heavy-lock/config.toml", settings+"\nhistory = '"+s.History()+"'")
			run := func(path string, args ...string) *exec.Cmd {
				cmd := s.Command("sh", append([]string{"-c", `exec "$@"`, "sh"}, args...)...)
				return locktest.With(cmd, "PATH="+path, "HOME="+s.In("home"), "HEAVY_PROCESS_LOCK=", "HEAVY_LOCK_CONFIG=", "XDG_CONFIG_HOME=",
					"TURBO_TELEMETRY_DISABLED=1", "TURBO_NO_UPDATE_NOTIFIER=1", "npm_config_update_notifier=false")
			}
			plain := strings.Join([]string{tools, locktest.Bin(), os.Getenv("PATH")}, ":")
			s.writeTurborepo(6)
			s.Start(run(plain, "pnpm", "install", "--offline")).Exits(0)
			if strings.HasPrefix(settings, "slots = 1") { // it is the repository's own, as is usual, and no shim's
				s.Write("node_modules/.bin/.keep", "")
				require.NoError(t, os.Symlink(tools+"/turbo", s.In("node_modules/.bin/turbo")))
			}
			s.Start(run(plain, "heavy-lock", "--shim", "home/shims")).Exits(0)

			p := s.Start(run(s.In("home/shims")+":"+plain, "pnpm", "build"))
			s.requireTakeTurns(p, 6, atOnce)
			require.NotContains(t, p.Stdout.String()+p.Stderr.String(), "waiting for pid")
			require.Len(t, s.entries(), 1)
			require.Equal(t, "pnpm build", s.entries()[0].Command)
		})
	}
}

func TestRealCMakeLocksOnceThroughTheShims(t *testing.T) {
	for _, generator := range []string{"Unix Makefiles", "Ninja"} {
		t.Run(generator, func(t *testing.T) {
			s := parallel(t, "cmake", "make", "ninja", "cc")
			s.Write("recipe.sh", twoJobs)
			s.Write("main.c", "int main(void) { return 0; }\n")
			s.Write("CMakeLists.txt", `cmake_minimum_required(VERSION 3.16)
				project(app C)
				add_executable(app main.c)
				foreach(name a b)
				  add_custom_target(${name} ALL sh ${CMAKE_SOURCE_DIR}/recipe.sh ${name})
				endforeach()`)
			s.Run("heavy-lock", "--shim", "shims")
			cmake := func(args ...string) *locktest.Process {
				cmd := s.Command(s.In("shims/cmake"), args...)
				return s.Start(locktest.With(cmd, "PATH="+s.In("shims")+":"+os.Getenv("PATH"), "HEAVY_LOCK_STEPS=4")).Exits(0)
			}
			cmake("-G", generator, "-B", "build")
			require.Empty(t, s.entries(), "its trials of the compiler take no lock")
			require.Contains(t, s.Read("build/CMakeCache.txt"), "CMAKE_MAKE_PROGRAM:FILEPATH="+s.In("shims"))
			require.Empty(t, cmake("--build", "build", "-j", "3").Stderr.String())
			require.FileExists(t, s.In("build/app"))
			require.Len(t, s.entries(), 1)
			s.RequireClean()
		})
	}
}

func TestRealTcshIsAskedByTheDoctor(t *testing.T) {
	p := newPatient(t)
	locktest.Need(t, "tcsh")
	p.set("SHELL=tcsh")
	again := p.Command("heavy-lock", "--doctor")
	again.Env = p.doctor.Env
	_, fix, found := strings.Cut(p.Start(p.doctor).Exits(1).Stdout.String(), "add this at the end of "+p.In("home/.login")+": ")
	require.True(t, found)
	p.Write("home/.login", fix)
	require.Contains(t, p.Start(again).Exits(0).Stdout.String(), "the login shell tcsh has the shims too")
}

func TestRealMatricesOfTheExamples(t *testing.T) {
	for _, program := range []string{"mage", "task", "make"} {
		t.Run(program, func(t *testing.T) {
			s := parallel(t, program)
			s.copySource("examples", "examples")
			s.copySource("taskfile", "taskfile")
			s.newModule(locktest.Root(t))
			s.Start(s.in("examples", s.Command(program, "matrix"))).Exits(0)
			for _, built := range []string{"linux/hello", "darwin/hello", "windows/hello.exe", "freebsd/hello"} {
				require.FileExists(t, s.In("examples/bin/"+built))
			}
			require.Len(t, s.entries(), 1)
			s.RequireClean()
		})
	}
}
