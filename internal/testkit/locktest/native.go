//go:build !portable

package locktest

const portableTag = false
