package recordio

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	textAdvice = "if the whole line is the value, use --format text"
	kcatAdvice = "this is what kcat -J prints, so use --format kcat"
	// Under --format text the key, the headers and the rest would all become the value.
	envelopeAdvice = "--format json reads topic, partition, key, value, headers, timestamp and id, so rename or drop the other fields, as with jq"
	proxyAdvice    = "if this is a request to Kafka's REST Proxy, jq -c '.records[]' prints its records one per line, for --format json"
)

// envelopeFields are what tools call the parts of a record. One alone is as likely to be a field of a value.
var envelopeFields = []string{"topic", "partition", "offset", "key", "value", "payload", "message", "headers"}

// withAdvice adds the way on to the error for a line that may be in another format.
func (r *Reader) withAdvice(line []byte, err error) error {
	names := fieldNames(line)
	fromKcat := slices.Contains(names, "payload") && (slices.Contains(names, "ts") || slices.Contains(names, "broker"))
	forProxy := slices.Contains(names, "records") && bytes.Contains(line, []byte(`"value"`))
	parts := slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(envelopeFields, name) })
	switch unknown := errors.Is(err, errUnknownField); {
	case fromKcat && r.format == Kcat:
		return err
	case fromKcat:
		return fmt.Errorf("%w; %s", err, kcatAdvice)
	case unknown && forProxy:
		return fmt.Errorf("%w; %s", err, proxyAdvice)
	case unknown && len(parts) > 1:
		return fmt.Errorf("%w; %s", err, envelopeAdvice)
	// A later line that is no object may be a piece of an indented one.
	case unknown, r.Line() == 1 && !bytes.ContainsAny(line, "{["):
		return fmt.Errorf("%w; %s", err, textAdvice)
	}
	return err
}

// fieldNames returns an object's first names in lower case, as far as it can be read.
func fieldNames(line []byte) (names []string) {
	const most = 100
	var p jsonParser
	p.decoder.Reset(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true))
	_ = p.object(func(field string) error { // The line's error has been found already.
		if len(names) < most {
			names = append(names, strings.ToLower(field))
		}
		return p.decoder.SkipValue()
	})
	return names
}
