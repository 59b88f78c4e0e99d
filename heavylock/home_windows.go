package heavylock

const envHome = "USERPROFILE"
