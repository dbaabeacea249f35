package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is a hint. It waits for nothing, so any error of the disk is left for Sync to report.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
