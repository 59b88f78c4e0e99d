//go:build unix

package heavylock

const envHome = "HOME"
