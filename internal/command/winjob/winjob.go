// Package winjob runs commands in a job object of Windows, which ends them all if
// this process dies. It is empty on other systems.
package winjob
