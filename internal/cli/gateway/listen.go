package gateway

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
)

// An Address is a flag that takes HOST:PORT.
type Address struct {
	Host string
	Port uint16
}

// Set parses an address.
func (a *Address) Set(text string) error {
	host, port, _ := net.SplitHostPort(text)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return errors.New("expected HOST:PORT, such as 127.0.0.1:9092")
	}
	*a = Address{host, uint16(number)}
	return nil
}

func (a *Address) String() string {
	if *a == (Address{}) {
		return ""
	}
	return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port)))
}

// Type names the flag's value in the help.
func (*Address) Type() string { return "address" }

// TLSFiles are in PEM. A client must show a certificate that ClientCA has signed.
type TLSFiles struct{ Cert, Key, ClientCA string }

// ErrSettings is wrapped by what Listen has against its arguments.
var ErrSettings = errors.New("the gateway cannot listen so")

// Listen refuses an address off loopback without TLS: whoever reaches the gateway acts with its credentials.
func Listen(bind Address, files TLSFiles) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(bind.Host, strconv.Itoa(int(bind.Port))))
	secure := files != TLSFiles{}
	switch {
	case err != nil:
	case secure:
		_, err = files.load(nil)
	case !address.IP.IsLoopback():
		err = fmt.Errorf("--bind %s is not on loopback, and so needs --tls-cert, --tls-key and --tls-client-ca", &bind)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	listener, err := net.ListenTCP("tcp", address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--bind: %w; give another address, or port 0 for a free one", err)
	case secure:
		return tls.NewListener(listener, &tls.Config{GetConfigForClient: files.load}), nil
	default:
		return listener, nil
	}
}

// load is called for each connection, so that files which are renewed need no restart.
func (f TLSFiles) load(*tls.ClientHelloInfo) (*tls.Config, error) {
	if f.Cert == "" || f.Key == "" || f.ClientCA == "" {
		return nil, errors.New("--tls-cert, --tls-key and --tls-client-ca go together")
	}
	pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	pem, err := os.ReadFile(f.ClientCA)
	if err != nil {
		return nil, fmt.Errorf("--tls-client-ca: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--tls-client-ca: %s has no certificate in PEM", f.ClientCA)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
		SessionTicketsDisabled: true,
	}, nil
}
