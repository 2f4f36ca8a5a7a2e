package control

import (
	"fmt"
	"os"
	"path/filepath"
)

// SocketName is the socket's name in a writer's directory.
const SocketName = "control.sock"

// maxAddress is the longest path that fits in a socket's address on every Unix.
const maxAddress = 103

// withAddress calls use with a path to the socket of dir, an absolute path, that is short enough to bind or dial.
func withAddress(dir string, use func(path string) error) error {
	if path := filepath.Join(dir, SocketName); len(path) <= maxAddress {
		return use(path)
	}
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	alias := fmt.Sprintf("/proc/self/fd/%d", file.Fd())
	if _, err := os.Stat(alias); err != nil {
		return withLink(dir, use)
	}
	return use(filepath.Join(alias, SocketName))
}

// withLink serves where there is no /proc. TMPDIR is passed over, since it can be too long itself.
func withLink(dir string, use func(path string) error) error {
	scratch, err := os.MkdirTemp("/tmp", "dualkafka")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	link := filepath.Join(scratch, "dir")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(filepath.Join(link, SocketName))
}
