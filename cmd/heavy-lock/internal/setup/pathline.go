package setup

import (
	"bytes"
	"slices"
	"strings"
)

// pathLine means the same to bash, zsh and fish. It has $HOME in place of the folder's name, so
// it needs no quoting, and stays right in dotfiles that several machines share.
const pathLine = `export PATH="$HOME/` + shimFolderName + `:$PATH" # added by heavy-lock --setup`

// What else was added is said in the line's comment, so that all of it can be taken out again.
const (
	withFile      = ", with this file"
	withLineBreak = ", with the line break before it"
)

// addPathLine is an edit. The line goes last, after any version manager.
func addPathLine(data []byte, exists bool) (edited []byte, keep bool) {
	if slices.ContainsFunc(bytes.SplitAfter(data, []byte("\n")), isPathLine) {
		return data, true
	}
	ending := lineEnding(data)
	added := pathLine + ending
	switch {
	case !exists:
		added = pathLine + withFile + ending
	case len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")):
		added = ending + pathLine + withLineBreak + ending
	}
	return append(slices.Clip(data), added...), true
}

// removePathLine is the edit that undoes addPathLine.
func removePathLine(data []byte, exists bool) (edited []byte, keep bool) {
	lines := bytes.SplitAfter(data, []byte("\n"))
	keep = exists
	for i, line := range lines {
		if !isPathLine(line) {
			edited = append(edited, line...)
			continue
		}
		isLast := len(bytes.Join(lines[i+1:], nil)) == 0
		switch {
		case isLast && bytes.Contains(line, []byte(withLineBreak)):
			edited = bytes.TrimSuffix(edited, []byte(lineEnding(line)))
		case isLast && bytes.Contains(line, []byte(withFile)):
			keep = len(edited) > 0
		}
	}
	return edited, keep
}

func isPathLine(line []byte) bool {
	return strings.HasPrefix(strings.TrimSpace(string(line)), pathLine)
}

func lineEnding(data []byte) string {
	if bytes.Contains(data, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
