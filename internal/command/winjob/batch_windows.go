package winjob

import (
	"fmt"
	"os/exec"
	"path/filepath"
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
		// No quoting stops % from expanding, or lets a quote or a line break through.
		if at := strings.IndexAny(word, "%\"\r\n"); at >= 0 {
			return fmt.Errorf("cmd.exe would not keep the %q in %q as text", word[at], word)
		}
		if i == 0 || word == "" || strings.ContainsFunc(word, special) {
			// The program that the file passes it on to would take \" for a quote.
			words[i] = `"` + word + word[len(strings.TrimRight(word, `\`)):] + `"`
		}
	}
	system, err := windows.GetSystemDirectory()
	cmd.Path = filepath.Join(system, "cmd.exe")
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /v:off /s /c "` + strings.Join(words, " ") + `"`
	return err
}

func special(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`-_./\:+@`, r)
}
