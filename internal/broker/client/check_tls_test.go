package client

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/dualkafka/dualkafka/internal/broker/dialect"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestFaultsOfKeysAndCertificatesAreNamed(t *testing.T) {
	file := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		rig.Must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	authority := kafkatest.NewAuthority("CA")
	ann := authority.Issue("ann", time.Now().Add(time.Hour))
	certificate := file([]byte(ann.CertificatePEM()))
	store, err := pkcs12.Modern.Encode(ann.Key, ann.Certificate, nil, "right")
	rig.Must(t, err)
	legacy, err := pkcs12.LegacyRC2.Encode(ann.Key, ann.Certificate, nil, "right")
	rig.Must(t, err)
	der, err := x509.MarshalECPrivateKey(ann.Key)
	rig.Must(t, err)
	block, err := x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", der, []byte("right"), x509.PEMCipherAES256) //nolint:staticcheck // People have such keys.
	rig.Must(t, err)
	encrypted := file(pem.EncodeToMemory(block))

	for _, c := range []struct {
		props dialect.Properties
		want  string
	}{
		{dialect.Properties{"ssl.certificate.location": certificate, "ssl.key.location": encrypted, "ssl.key.password": "right"}, ""},
		{dialect.Properties{"ssl.certificate.location": certificate, "ssl.key.location": encrypted, "ssl.key.password": "hunter22"}, "ssl.key.password is missing or wrong"},
		{dialect.Properties{"ssl.certificate.location": certificate, "ssl.key.location": encrypted}, "ssl.key.password is missing or wrong"},
		{dialect.Properties{"ssl.certificate.location": certificate, "ssl.key.location": "gone.key"}, "ssl.key.location: open gone.key: no such file"},
		{dialect.Properties{"ssl.certificate.location": certificate, "ssl.key.pem": authority.KeyPEM()}, "does not belong to its certificate"},
		{dialect.Properties{"ssl.certificate.location": certificate, "ssl.key.pem": "hunter22"}, "ssl.key.pem does not hold PEM"},
		{dialect.Properties{"ssl.certificate.location": certificate}, "needs both"},
		{dialect.Properties{"ssl.ca.location": file(authority.Certificate.Raw)}, "ssl.ca.location does not hold PEM"},
		{dialect.Properties{"ssl.keystore.location": file(store), "ssl.keystore.password": "hunter22"}, "ssl.keystore.password is not the password"},
		{dialect.Properties{"ssl.keystore.location": file(store)}, "ssl.keystore.password is not set; give the password of"},
		{dialect.Properties{"ssl.keystore.location": file(store), "ssl.keystore.password": "right"}, ""},
		{dialect.Properties{"ssl.keystore.location": file(legacy), "ssl.keystore.password": "right"}, "convert it with 'openssl pkcs12 -legacy -in "},
		{dialect.Properties{"ssl.keystore.location": file([]byte("\xfe\xed\xfe\xed\x00\x00\x00\x02")), "ssl.keystore.password": "hunter22"}, "keytool -importkeystore"},
	} {
		c.props["security.protocol"] = "ssl"
		var got string
		if err := checkTLS(c.props); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") || strings.Contains(got, "hunter22") {
			t.Errorf("%v\ngot %q, want %q", c.props.Keys(), got, c.want)
		}
	}
}
