package client

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

const maxKeyFileBytes = 1 << 20

// checkTLS has librdkafka load the keys and certificates, in a client that has no broker to reach. OpenSSL's own
// words for a fault, such as "BIO lib" for a missing file, tell a user nothing.
func checkTLS(props dialect.Properties) error {
	if !props.UsesTLS() {
		return nil
	}
	tls := kafka.ConfigMap{"security.protocol": "ssl", "log_level": 0, "go.events.channel.size": 1, "go.produce.channel.size": 0}
	for key, value := range props {
		if strings.HasPrefix(key, "ssl.") {
			tls[key] = value
		}
	}
	if hasKey := props["ssl.key.location"]+props["ssl.key.pem"] != ""; hasKey != (props["ssl.certificate.location"]+props["ssl.certificate.pem"] != "") {
		return errors.New("a client certificate needs both ssl.certificate.location and ssl.key.location, or their .pem forms")
	}
	p, err := kafka.NewProducer(&tls)
	if err != nil {
		return explainTLS(err, props)
	}
	p.Close()
	return nil
}

func explainTLS(refusal error, props dialect.Properties) error {
	said := refusal.Error()
	key, _, _ := strings.Cut(said, " failed")
	content, store := []byte(props[key]), props["ssl.keystore.location"]
	switch {
	case strings.Contains(said, "key values mismatch"), strings.Contains(said, "Private key check failed"):
		return errors.New("the client's key does not belong to its certificate")
	case strings.Contains(said, "mac verify failure"):
		return fmt.Errorf("ssl.keystore.password is not the password of %s", store)
	case strings.Contains(said, "`ssl.keystore.password` is mandatory"):
		return fmt.Errorf("ssl.keystore.password is not set; give the password of %s, or if it has none, %s", store, pemAdvice(store, ""))
	case strings.HasPrefix(said, "Error reading ssl.keystore.location"):
		return fmt.Errorf("ssl.keystore.location: %s is neither PEM nor PKCS12; %s", store, dialect.JKSAdvice("ssl.keystore.location", store))
	case strings.HasPrefix(said, "Failed to parse ssl.keystore.location") && strings.Contains(said, "unsupported"):
		return fmt.Errorf("ssl.keystore.location: %s has the legacy encryption of older keytool and OpenSSL; %s", store, pemAdvice(store, " -legacy"))
	case strings.HasSuffix(key, ".location") && props[key] != "":
		var err error
		if content, err = readStart(props[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	case !strings.HasSuffix(key, ".pem"):
		return refusal
	}
	switch {
	case !bytes.Contains(content, []byte("-----BEGIN ")):
		return fmt.Errorf("%s does not hold PEM; a PKCS12 or JKS store goes in ssl.truststore.location or ssl.keystore.location, and 'openssl x509 -inform DER' converts a binary certificate", key)
	case strings.HasPrefix(key, "ssl.key.") && bytes.Contains(content, []byte("ENCRYPTED")):
		return fmt.Errorf("%s is encrypted, and ssl.key.password is missing or wrong", key)
	default:
		return refusal
	}
}

func pemAdvice(store, flags string) string {
	return fmt.Sprintf("convert it with 'openssl pkcs12%s -in %s -out client.pem', and set ssl.keystore.location=client.pem, and ssl.key.password to the pass phrase that you choose", flags, store)
}

func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxKeyFileBytes))
}
