package sandbox

import (
	"net/netip"
	"os"
	"syscall"
)

// reserve holds the port with a socket that is bound but never listens. Linux
// passes over such a port when it picks one, yet lets a listener share it if
// both set SO_REUSEADDR, as Go's and Java's do.
func reserve(number int) (*Port, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	holder := os.NewFile(uintptr(fd), "reserved port")
	number, err = bind(fd, number)
	if err != nil {
		_ = holder.Close()
		return nil, err
	}
	return &Port{number: number, holder: holder}, nil
}

func bind(fd, number int) (int, error) {
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Port: number, Addr: netip.MustParseAddr(Host).As4()}); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	return bound.(*syscall.SockaddrInet4).Port, nil
}
