package manual

import (
	"fmt"
	"strings"
)

// Files returns the man page and the completions, by their paths in an archive.
func Files() map[string]string {
	return map[string]string{
		"man/heavy-lock.1":            manPage(),
		"completions/heavy-lock.bash": bash(),
		"completions/_heavy-lock":     zsh(),
		"completions/heavy-lock.fish": fish(),
	}
}

// manPage returns what Usage does, in roff.
func manPage() string {
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`).Replace
	var out strings.Builder
	out.WriteString(`.TH HEAVY-LOCK 1 "" heavy-lock "User Commands"
.SH NAME
heavy\-lock \- one lock per machine for heavy commands
.SH SYNOPSIS
`)
	for _, line := range synopsis {
		fmt.Fprintf(&out, ".SY heavy\\-lock\n%s\n.YS\n", roff(line))
	}
	fmt.Fprintf(&out, ".SH DESCRIPTION\n%s\n", roff(description))
	for _, s := range sections() {
		fmt.Fprintf(&out, ".SH %s\n", strings.ToUpper(s.title))
		for _, it := range s.items {
			fmt.Fprintf(&out, ".TP\n.B %s\n%s\n", roff(it.term), roff(it.meaning))
		}
	}
	return out.String() + ".SH SEE ALSO\n.BR flock (1)\n"
}

// Each completion offers our flags before "--", and after it hands over to the
// completion of the wrapped command.

func bash() string {
	var all, folders, values []string
	for _, f := range Flags {
		all = append(all, "--"+f.Name)
		if f.takesFolder() {
			folders = append(folders, "--"+f.Name)
		} else if f.Value != "" {
			values = append(values, "--"+f.Name)
		}
	}
	return fmt.Sprintf(`# Completion for heavy-lock. The wrapped command's own needs bash-completion.
_heavy_lock() {
  local i
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((i + 1))
    elif ((i + 1 == COMP_CWORD)); then
      COMPREPLY=($(compgen -c -- "$2"))
    else
      compopt -o default
    fi
    return
  done
  case $3 in
  %s) compopt -o dirnames ;;
  %s) ;;
  *) COMPREPLY=($(compgen -W '%s --' -- "$2")) ;;
  esac
}
complete -F _heavy_lock heavy-lock
`, strings.Join(folders, " | "), strings.Join(values, " | "), strings.Join(all, " "))
}

func zsh() string {
	out := `#compdef heavy-lock
local dashes=${words[(i)--]}
if (( dashes < CURRENT )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi
_arguments`
	for _, f := range Flags {
		value := ""
		if f.takesFolder() {
			value = ":FOLDER:_directories"
		} else if f.Value != "" {
			value = ":" + f.Value + ": "
		}
		out += fmt.Sprintf(" \\\n  \"--%s[%s]%s\"", f.Name, f.Summary, value)
	}
	return out + "\n"
}

func fish() string {
	out := `function __heavy_lock_has_command
    contains -- -- (commandline -opc)
end
function __heavy_lock_command
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct) | string collect)""
end
complete -c heavy-lock -f
complete -c heavy-lock -n __heavy_lock_has_command -a '(__heavy_lock_command)'
`
	for _, f := range Flags {
		value := ""
		if f.takesFolder() {
			value = " -xa '(__fish_complete_directories)'"
		} else if f.Value != "" {
			value = " -x"
		}
		out += fmt.Sprintf("complete -c heavy-lock -n 'not __heavy_lock_has_command' -l %s -d \"%s\"%s\n", f.Name, f.Summary, value)
	}
	return out
}
