package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

const inspectionTimeout = 2 * time.Second

// inspectCertificate says what is wrong with the certificate of a broker that librdkafka has rejected, since it
// words every fault alike. It returns "" if the broker does not show it again.
func inspectCertificate(ctx context.Context, broker string, props dialect.Properties) string {
	chain := fetchChain(ctx, broker)
	if len(chain) == 0 {
		return ""
	}
	for i, certificate := range chain {
		subject := "the certificate of broker " + broker
		if i > 0 {
			subject = fmt.Sprintf("the certificate %q in the chain of broker %s", certificate.Subject, broker)
		}
		if now := time.Now(); now.After(certificate.NotAfter) {
			return fmt.Sprintf("%s expired at %s", subject, certificate.NotAfter.Format(time.RFC3339))
		} else if now.Before(certificate.NotBefore) {
			return fmt.Sprintf("%s is not valid until %s; check this machine's clock", subject, certificate.NotBefore.Format(time.RFC3339))
		}
	}
	host, _, _ := net.SplitHostPort(broker)
	checksName := !strings.EqualFold(props["ssl.endpoint.identification.algorithm"], "none")
	if leaf := named(chain[0]); checksName && leaf.VerifyHostname(host) != nil {
		names := slices.Clone(leaf.DNSNames)
		for _, ip := range leaf.IPAddresses {
			names = append(names, ip.String())
		}
		return fmt.Sprintf("the certificate of broker %s is for %q, not for %s; connect by a name that it has", broker, strings.Join(names, ", "), host)
	}
	return fmt.Sprintf("the certificate of broker %s is not trusted: it comes from %q; set ssl.ca.location to a current certificate of that authority", broker, chain[len(chain)-1].Issuer)
}

// named lets the common name stand in where there is no DNS name, as OpenSSL does and Go does not.
func named(certificate *x509.Certificate) *x509.Certificate {
	names := &x509.Certificate{DNSNames: certificate.DNSNames, IPAddresses: certificate.IPAddresses}
	if len(names.DNSNames) == 0 && certificate.Subject.CommonName != "" {
		names.DNSNames = []string{certificate.Subject.CommonName}
	}
	return names
}

// fetchChain breaks the handshake off once it has the certificates, so nothing is sent to a broker that is not trusted.
func fetchChain(ctx context.Context, broker string) (chain []*x509.Certificate) {
	ctx, cancel := context.WithTimeout(ctx, inspectionTimeout)
	defer cancel()
	dialer := tls.Dialer{Config: &tls.Config{
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			chain = state.PeerCertificates
			return errors.New("only looking")
		},
	}}
	if conn, err := dialer.DialContext(ctx, "tcp", broker); err == nil {
		_ = conn.Close()
	}
	return chain
}
