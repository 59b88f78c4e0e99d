package winjob

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/sys/windows"
)

// quoteForBatch keeps the arguments of a .cmd or .bat file from being read as
// commands. Windows hands such a file to cmd.exe, whose rules os/exec does not follow.
func quoteForBatch(cmd *exec.Cmd) error {
	path := cmd.Path
	if found, _ := exec.LookPath(path); found != "" { // it may lack its extension
		path = found
	}
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
	if extension != ".cmd" && extension != ".bat" || cmd.SysProcAttr.CmdLine != "" {
		return nil
	}
	words := []string{filepath.FromSlash(path)}
	if len(cmd.Args) > 1 {
		words = append(words, cmd.Args[1:]...)
	}
	for i, word := range words {
		if strings.ContainsAny(word, "\r\n") { // which ends cmd.exe's command, whatever surrounds it
			return fmt.Errorf("cmd.exe would not keep the line break in %q as text", word)
		}
		if i == 0 || word == "" || strings.ContainsFunc(word, special) {
			words[i] = quote(word)
		}
	}
	system, err := windows.GetSystemDirectory()
	cmd.Path = filepath.Join(system, "cmd.exe")
	cmd.SysProcAttr.CmdLine = cmdLine(words)
	return err
}

func cmdLine(words []string) string {
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`
}

// quote makes a word text both to cmd.exe and to the program that the file passes it on to.
func quote(word string) string {
	// A doubled quote leaves cmd.exe inside the quotes. The program would take a backslash
	// before any quote for an escape, unless that is doubled too.
	word = strings.ReplaceAll(word, `"`, `""`) + `"`
	word = regexp.MustCompile(`(\\+)"`).ReplaceAllString(word, `$1$1"`)
	// Nothing escapes a %. But %cd:~,% expands to nothing, and after it the % before it can no
	// longer start a variable's name. Rust's standard library does the same.
	return `"` + strings.ReplaceAll(word, "%", "%%cd:~,%")
}

func special(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`-_./\:+@`, r)
}
