//go:build !linux

package sandbox

import "net"

// reserve only finds the port free. The BSDs do not let a listener share a
// bound port, and leave connections to one unanswered instead of refusing them.
func reserve(number int) (*Port, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.ParseIP(Host), Port: number})
	if err != nil {
		return nil, err
	}
	port := &Port{number: listener.Addr().(*net.TCPAddr).Port}
	return port, listener.Close()
}
