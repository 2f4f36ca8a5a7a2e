package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// An Identity is a certificate and its key, made for one test.
type Identity struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
}

// NewAuthority returns a root CA.
func NewAuthority(name string) Identity {
	return issue(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns an identity that i has signed, for a client or for a server at the given host name or IP address.
func (i Identity) Issue(name string, until time.Time) Identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: until, KeyUsage: x509.KeyUsageDigitalSignature}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	return issue(&i, template)
}

func issue(parent *Identity, template *x509.Certificate) Identity {
	key := surely(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if parent == nil {
		parent = &Identity{template, key}
	}
	template.NotBefore = time.Now().Add(-48 * time.Hour)
	der := surely(x509.CreateCertificate(rand.Reader, template, parent.Certificate, &key.PublicKey, parent.Key))
	return Identity{surely(x509.ParseCertificate(der)), key}
}

// CertificatePEM returns the certificate as text.
func (i Identity) CertificatePEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate.Raw}))
}

// KeyPEM returns the key as text, in PKCS #8.
func (i Identity) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: surely(x509.MarshalPKCS8PrivateKey(i.Key))}))
}

// surely is for calls that only a mistake in this package can fail.
func surely[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
