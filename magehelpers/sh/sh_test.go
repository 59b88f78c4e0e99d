//go:build unix

package sh_test

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/magehelpers/sh"
)

func TestMain(m *testing.M) { locktest.Main(m) }

// exports maps each name that a package exports to its signature, if it is a function.
func exports(t *testing.T, importPath string) map[string]string {
	pkg, err := build.Import(importPath, ".", 0)
	require.NoError(t, err)
	found := map[string]string{}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, 0)
		require.NoError(t, err)
		for name, object := range file.Scope.Objects {
			if !token.IsExported(name) {
				continue
			}
			found[name] = ""
			if object.Kind == ast.Fun {
				found[name] = types.ExprString(object.Decl.(*ast.FuncDecl).Type)
			}
		}
	}
	return found
}

func TestWeExportAllOfMagesSh(t *testing.T) {
	mages := exports(t, "github.com/magefile/mage/sh")
	ours := exports(t, "github.com/heavylock/heavy-lock/magehelpers/sh")
	require.Contains(t, mages, "Run")
	require.Subset(t, ours, mages)
}

func TestTheFileAndErrorHelpersAreForwarded(t *testing.T) {
	s := locktest.New(t)
	s.Write("from", "data")
	require.NoError(t, sh.Copy(s.In("to"), s.In("from")))
	require.NoError(t, sh.Rm(s.In("from")))
	require.Equal(t, []string{"", "data"}, []string{s.Read("from"), s.Read("to")})

	ran, err := sh.ExecLocked(nil, nil, nil, "no-such-program")
	require.False(t, ran)
	require.False(t, sh.CmdRan(err))
	require.Equal(t, 7, sh.ExitStatus(sh.RunLocked("sh", "-c", "exit 7")))
}

func ExampleOutputLocked() {
	fmt.Println(sh.OutputLocked("echo", "built"))
	// Output: built <nil>
}
