package settings

// EnvHome names the user's home folder.
const EnvHome = "USERPROFILE"
