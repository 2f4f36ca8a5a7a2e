package dialect

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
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

// readStore also reports whether a store is PEM. The type property cannot tell: its default is JKS, under which Java
// also reads PKCS #12, and keytool has long written PKCS #12 whatever the file is called.
func readStore(path string) (data []byte, isPEM bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = file.Close() }()
	data, err = io.ReadAll(io.LimitReader(file, maxStoreBytes))
	return data, bytes.Contains(data, []byte("-----BEGIN ")), err
}

// JKSAdvice says what to do if the store that a key names cannot be read because it is in Java's own format.
func JKSAdvice(key, path string) string {
	converted := strings.TrimSuffix(path, ".jks") + ".p12"
	return fmt.Sprintf("if it is a JKS store, convert it with 'keytool -importkeystore -srckeystore %s -destkeystore %s -deststoretype PKCS12', and set %s=%[2]s", path, converted, key)
}

// A truststore is Java's way to name the authorities that a client trusts.
type truststore struct {
	// prefix comes before the usual names of its keys.
	prefix                 string
	path, password, inline string
}

func (p Properties) takeTruststore(prefix string) truststore {
	delete(p, prefix+truststoreType)
	return truststore{prefix, p.take(prefix + truststoreLocation), p.take(prefix + truststorePassword), p.take(prefix + truststoreInline)}
}

func (t *Translation) truststores() {
	t.trust(t.Properties.takeTruststore(""), "ssl.ca.location", "ssl.ca.pem")
	t.trust(t.issuerTrust, "https.ca.location", "https.ca.pem")
}

// trust sets one of librdkafka's two keys for what a store holds.
func (t *Translation) trust(store truststore, locationKey, pemKey string) {
	p := t.Properties
	switch {
	case store.path == "" && store.inline == "":
	case p.hasAny(locationKey, pemKey):
		t.notef("skipped the trust store, since %s or %s is set", locationKey, pemKey)
	case store.inline != "":
		p[pemKey] = store.inline
	default:
		// Set even if the store cannot be read, so that a client never falls back on the system's authorities.
		p[locationKey] = store.path
		if certificates, err := store.read(locationKey); err != nil {
			t.wrong.Addf("%s: %w", store.prefix+truststoreLocation, err)
		} else if certificates != "" {
			delete(p, locationKey)
			p[pemKey] = certificates
		}
	}
	p.rewrap(pemKey)
}

// read returns the certificates as PEM, or "" for a file that librdkafka can read as it is.
func (s truststore) read(locationKey string) (string, error) {
	data, isPEM, err := readStore(s.path)
	if err != nil || isPEM {
		return "", err
	}
	certificates, err := pkcs12.DecodeTrustStore(data, s.password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword) && s.password == "":
		return "", fmt.Errorf("%s has a password; give it in %s", s.path, s.prefix+truststorePassword)
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return "", fmt.Errorf("%s is not the password of %s", s.prefix+truststorePassword, s.path)
	case err != nil, len(certificates) == 0:
		return "", fmt.Errorf("%s is neither PEM nor PKCS12 with trusted certificates alone; if it is other PKCS12, run 'openssl pkcs12 -in %[1]s -nokeys -cacerts -out ca.pem', and set %s=ca.pem; %s",
			s.path, locationKey, JKSAdvice(s.prefix+truststoreLocation, s.path))
	}
	var text []byte
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return string(text), nil
}

// keystore leaves a store that is not PEM to librdkafka, which reads PKCS #12.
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
	case p.overruled(keystoreLocation):
		t.notef("skipped the key store, since the client's key or certificate is also given as PEM")
	default:
		if _, isPEM, err := readStore(path); err != nil {
			t.wrong.Addf("%s: %w", keystoreLocation, err)
		} else if isPEM {
			p["ssl.key.location"], p["ssl.certificate.location"] = path, path
		} else {
			p[keystoreLocation] = path
		}
	}
}

var (
	pemBlock  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	pemFiller = regexp.MustCompile(`\s|\\[rn]`)
)

// rewrap gives PEM back the line ends that OpenSSL needs. Java needs none, and a properties file drops them.
func (p Properties) rewrap(key string) {
	var text []byte
	for _, block := range pemBlock.FindAllStringSubmatch(p[key], -1) {
		der, err := base64.StdEncoding.DecodeString(pemFiller.ReplaceAllString(block[2], ""))
		if err != nil { // It has headers, and so its line ends too; or OpenSSL will say what is wrong.
			return
		}
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: block[1], Bytes: der})...)
	}
	if text != nil {
		p[key] = string(text)
	}
}
