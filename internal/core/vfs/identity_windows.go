package vfs

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// Identity uses the file's index, which NTFS does not give to a later file.
func (local) Identity(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x-%x:%x", info.FileIndexHigh, info.FileIndexLow, info.CreationTime.Nanoseconds()), nil
}
