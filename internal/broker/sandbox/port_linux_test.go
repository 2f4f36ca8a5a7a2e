package sandbox

import (
	"context"
	"errors"
	"net"
	"syscall"
	"testing"
)

// bindExclusively binds as the kernel does when it picks a port: it shares with no other socket.
func bindExclusively(addr string) error {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var err error
		controlErr := raw.Control(func(fd uintptr) {
			err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 0)
		})
		return errors.Join(controlErr, err)
	}}
	listener, err := config.Listen(context.Background(), "tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

func TestPortIsHeldBetweenListeners(t *testing.T) {
	port, err := ReservePort(0)
	if err != nil {
		t.Fatal(err)
	}
	defer port.Release()

	for range 2 {
		if _, err := net.Dial("tcp", port.Addr()); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("dial with no listener: %v, want it refused", err)
		}
		if err := bindExclusively(port.Addr()); !errors.Is(err, syscall.EADDRINUSE) {
			t.Fatalf("exclusive bind: %v, want the port in use", err)
		}
		listener, err := net.Listen("tcp", port.Addr())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := ReservePort(port.Number()); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("reserving a listener's port: %v, want it in use", err)
		}
		if err := listener.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReserveRefusesPortsOutOfRange(t *testing.T) {
	for _, number := range []int{-1, 65536} {
		if _, err := ReservePort(number); err == nil {
			t.Errorf("port %d was reserved", number)
		}
	}
}
