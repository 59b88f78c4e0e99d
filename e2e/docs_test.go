//go:build unix

package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// sourceFiles returns the text of each file of the module that has one of some extensions, by its path.
func sourceFiles(t *testing.T, extensions ...string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(locktest.Root(t), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains(extensions, filepath.Ext(path)) {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func withoutCode(page string) string {
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(page, "")
}

// anchors returns those that GitHub gives to a page's headings.
func anchors(page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(withoutCode(page), -1) {
		words := regexp.MustCompile(`[^a-z0-9 -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	pages := sourceFiles(t, ".md")
	links := 0
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(withoutCode(page), -1) {
			links++
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, path)
			if link[2] != "" {
				assert.Contains(t, anchors(pages[target]), link[2], "%s links to %s", path, link[0])
			}
		}
	}
	require.Greater(t, links, 50)
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	for path, text := range sourceFiles(t, ".go", ".yml", ".sh", ".txt", ".txtar") {
		for _, page := range regexp.MustCompile(`\bdocs/[a-z-]+\.md`).FindAllString(text, -1) {
			assert.FileExists(t, filepath.Join(locktest.Root(t), page), path)
		}
	}
}

func TestEveryTestThatTheManualNamesExists(t *testing.T) {
	code := strings.Join(slices.Collect(maps.Values(sourceFiles(t, ".go"))), "")
	for path, page := range sourceFiles(t, ".md") {
		for _, name := range regexp.MustCompile("`(Test[A-Z]\\w+)`").FindAllStringSubmatch(page, -1) {
			assert.True(t, strings.Contains(code, "func "+name[1]+"("), "%s names %s", path, name[1])
		}
	}
}

func TestTheManualShowsTheTextThatSetupGivesForAgents(t *testing.T) {
	s := parallel(t)
	root := locktest.Root(t)
	require.Contains(t, s.Read(root+"/docs/agents.md"), "```markdown\n"+s.Read(root+"/cmd/heavy-lock/internal/setup/agents.txt")+"```")
}
