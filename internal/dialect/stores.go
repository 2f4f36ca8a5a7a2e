package dialect

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

const (
	truststoreLocation  = "ssl.truststore.location"
	truststorePassword  = "ssl.truststore.password"
	truststoreInline    = "ssl.truststore.certificates"
	truststoreType      = "ssl.truststore.type"
	keystoreLocation    = "ssl.keystore.location"
	keystoreInlineKey   = "ssl.keystore.key"
	keystoreInlineChain = "ssl.keystore.certificate.chain"
	keystoreType        = "ssl.keystore.type"

	maxStoreBytes = 16 << 20
)

var storeKeys = []string{truststorePassword, truststoreType, keystoreType}

type storeFormat int

const (
	formatPKCS12 storeFormat = iota
	formatPEM
	formatJKS
)

// readStore tells the format by the content. The type property cannot: its default is JKS, under which Java also
// reads PKCS #12, and keytool has long written PKCS #12 whatever the file is called.
func readStore(path string) ([]byte, storeFormat, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxStoreBytes))
	const jksMagic, jceksMagic, derSequence = "\xfe\xed\xfe\xed", "\xce\xce\xce\xce", "\x30"
	switch {
	case err != nil:
		return nil, 0, err
	case bytes.HasPrefix(data, []byte(jksMagic)), bytes.HasPrefix(data, []byte(jceksMagic)):
		return data, formatJKS, nil
	case bytes.Contains(data, []byte("-----BEGIN ")):
		return data, formatPEM, nil
	case bytes.HasPrefix(data, []byte(derSequence)):
		return data, formatPKCS12, nil
	default:
		return nil, 0, fmt.Errorf("%s is neither PEM nor PKCS12", path)
	}
}

func errJKS(key, path string) error {
	converted := strings.TrimSuffix(path, ".jks") + ".p12"
	return fmt.Errorf("%s is a JKS store, which only Java reads; convert it with 'keytool -importkeystore -srckeystore %[1]s -destkeystore %[2]s -deststoretype PKCS12', and set %[3]s=%[2]s", path, converted, key)
}

func (t *Translation) truststore() {
	p := t.Properties
	path, password, inline := p.take(truststoreLocation), p.take(truststorePassword), p.take(truststoreInline)
	delete(p, truststoreType)
	switch {
	case path == "" && inline == "":
	case !p.UsesTLS():
		t.notef("skipped the trust store, since security.protocol is %s", p.Protocol())
	case p.overruled(truststoreLocation):
		t.notef("skipped the trust store, since ssl.ca.location or ssl.ca.pem is set")
	case inline != "":
		p["ssl.ca.pem"] = inline
	default:
		// Set even if the store cannot be read, so that a client never falls back on the system's authorities.
		p["ssl.ca.location"] = path
		if certificates, err := readTruststore(path, password); err != nil {
			t.wrong.Addf("%s: %w", truststoreLocation, err)
		} else if certificates != "" {
			delete(p, "ssl.ca.location")
			p["ssl.ca.pem"] = certificates
		}
	}
	p.rewrap("ssl.ca.pem")
}

// readTruststore returns the certificates as PEM, or "" for a file that librdkafka can read as it is.
func readTruststore(path, password string) (string, error) {
	data, format, err := readStore(path)
	switch {
	case err != nil, format == formatPEM:
		return "", err
	case format == formatJKS:
		return "", errJKS(truststoreLocation, path)
	}
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return "", fmt.Errorf("%s is not the password of %s", truststorePassword, path)
	} else if err != nil || len(certificates) == 0 {
		return "", fmt.Errorf("%s is not a store of trusted certificates alone; take them out with 'openssl pkcs12 -in %[1]s -nokeys -cacerts -out ca.pem', and set ssl.ca.location=ca.pem", path)
	}
	var text []byte
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return string(text), nil
}

func (t *Translation) keystore() {
	p := t.Properties
	delete(p, keystoreType)
	for java, own := range map[string]string{keystoreInlineKey: "ssl.key.pem", keystoreInlineChain: "ssl.certificate.pem"} {
		if inline := p.take(java); !p.overruled(java) {
			p.setDefault(own, inline)
		}
		p.rewrap(own)
	}
	path := p.take(keystoreLocation)
	switch {
	case path == "":
	case !p.UsesTLS():
		t.notef("skipped the key store, since security.protocol is %s", p.Protocol())
	case p.overruled(keystoreLocation):
		t.notef("skipped the key store, since the client's key or certificate is also given as PEM")
	default:
		switch _, format, err := readStore(path); {
		case err == nil && format == formatPEM:
			p["ssl.key.location"], p["ssl.certificate.location"] = path, path
			return
		case err != nil:
			t.wrong.Addf("%s: %w", keystoreLocation, err)
		case format == formatJKS:
			t.wrong.Addf("%s: %w", keystoreLocation, errJKS(keystoreLocation, path))
		}
		p[keystoreLocation] = path
	}
}

var (
	pemBlock  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	pemFiller = regexp.MustCompile(`\s|\\[rn]`)
)

// rewrap gives PEM back the line ends that OpenSSL needs. Java needs none, and a properties file drops them.
func (p Properties) rewrap(key string) {
	const columns = 64
	var text strings.Builder
	for _, block := range pemBlock.FindAllStringSubmatch(p[key], -1) {
		if strings.Contains(block[2], ":") { // headers, which only text with its line ends can have
			return
		}
		text.WriteString("-----BEGIN " + block[1] + "-----\n")
		for line := range slices.Chunk([]byte(pemFiller.ReplaceAllString(block[2], "")), columns) {
			text.WriteString(string(line) + "\n")
		}
		text.WriteString("-----END " + block[1] + "-----\n")
	}
	if text.Len() > 0 {
		p[key] = text.String()
	}
}
