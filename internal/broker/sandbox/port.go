package sandbox

import (
	"fmt"
	"io"
	"net"
	"strconv"
)

// Host is the address that every reserved port is on.
const Host = "127.0.0.1"

// A Port is reserved for a server that is stopped and started again. While such a server is down, the kernel could
// give its port to another listener or to an outgoing connection, and the restart would fail.
//
// On Linux a reserved port is never handed out, refuses connections while nothing listens on it, and can still be
// bound by number, by this process or another. Elsewhere the port is only known to have been free.
type Port struct {
	number int
	holder io.Closer
}

// ReservePort reserves the given port, or any free one if number is 0.
func ReservePort(number int) (*Port, error) {
	if number < 0 || number > 65535 {
		return nil, fmt.Errorf("port %d is not between 0 and 65535", number)
	}
	port, err := reserve(number)
	if err != nil {
		return nil, fmt.Errorf("reserve %s:%d: %w", Host, number, err)
	}
	return port, nil
}

// Number returns the port's number.
func (p *Port) Number() int { return p.number }

// Addr returns the port as host:port.
func (p *Port) Addr() string { return net.JoinHostPort(Host, strconv.Itoa(p.number)) }

// Release ends the reservation. It may be called more than once.
func (p *Port) Release() {
	if p.holder != nil {
		_ = p.holder.Close() // The socket never carried data.
	}
}
