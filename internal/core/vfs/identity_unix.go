//go:build unix

package vfs

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Identity uses the inode's time of change too, since a deleted file's number is soon used again.
func (local) Identity(path string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x:%x", stat.Ino, stat.Ctim.Nano()), nil
}
