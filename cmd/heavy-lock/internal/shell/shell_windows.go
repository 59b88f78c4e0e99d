package shell

// Users returns the shell whose lines are printed on Windows, where no file is edited.
func Users() Shell { return "powershell" }
