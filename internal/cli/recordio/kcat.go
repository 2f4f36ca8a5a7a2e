package recordio

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/go-json-experiment/json/jsontext"
)

var errKcatHeaders = errors.New(`headers must be names and values in turn, such as ["h","v"]`)

// kcatRecord reads the envelope that kcat -J prints.
func (p *jsonParser) kcatRecord(message *kafka.Message) error {
	hasPayload := false
	err := p.object(func(field string) error {
		hasPayload = hasPayload || field == "payload"
		return p.kcatField(field, message)
	})
	if err == nil && !hasPayload {
		return errors.New(`no "payload", which kcat always prints; a tombstone has "payload":null`)
	}
	return err
}

func (p *jsonParser) kcatField(field string, message *kafka.Message) (err error) {
	switch field {
	case "topic", "partition":
		err = p.recordField(field, message)
	case "ts":
		err = p.recordField("timestamp", message)
	case "key":
		message.Key, err = p.kcatBytes()
	case "payload":
		message.Value, err = p.kcatBytes()
	case "headers":
		err = p.kcatHeaders(message)
	case "offset", "tstype", "broker":
		err = p.decoder.SkipValue()
	case "key_error", "payload_error", "key_schema_id", "value_schema_id":
		// After an error kcat prints null, which would pass for a tombstone.
		err = fmt.Errorf("%s shows that kcat did not print the record's own bytes; run it without -s", field)
	default:
		err = fmt.Errorf("%w %.40q", errUnknownField, field)
	}
	return err
}

// kcatHeaders takes the array that kcat prints, and the object that its help describes.
func (p *jsonParser) kcatHeaders(message *kafka.Message) error {
	open, err := p.decoder.ReadToken()
	if err != nil || open.Kind() == 'n' {
		return err
	}
	if open.Kind() != '[' && open.Kind() != '{' {
		return errKcatHeaders
	}
	for p.decoder.PeekKind() == '"' {
		if len(message.Headers) == maxHeaders {
			return errTooManyHeaders
		}
		name, err := p.kcatBytes()
		if err != nil {
			return err
		}
		if p.decoder.PeekKind() == ']' {
			return errKcatHeaders
		}
		value, err := p.kcatBytes()
		if err != nil {
			return err
		}
		message.Headers = append(message.Headers, kafka.Header{Key: string(name), Value: value})
	}
	end, err := p.decoder.ReadToken()
	if err == nil && end.Kind() != ']' && end.Kind() != '}' {
		return errKcatHeaders
	}
	return err
}

func (p *jsonParser) kcatBytes() ([]byte, error) {
	raw, err := p.decoder.ReadValue()
	switch {
	case err != nil || raw.Kind() == 'n':
		return nil, err
	case raw.Kind() == '"':
		return unquoteBytes(raw)
	}
	return bytes.Clone(raw), nil
}

// unquoteBytes keeps bytes that are not UTF-8, which kcat prints as they are and jsontext would turn into U+FFFD.
// Every escape is ASCII, so only the runs of ASCII are unquoted.
func unquoteBytes(raw jsontext.Value) (data []byte, err error) {
	data = make([]byte, 0, len(raw))
	var quoted []byte
	for rest := raw[1 : len(raw)-1]; len(rest) > 0 && err == nil; {
		ascii := slices.IndexFunc(rest, func(b byte) bool { return b >= utf8.RuneSelf })
		if ascii == 0 {
			data, rest = append(data, rest[0]), rest[1:]
			continue
		}
		if ascii < 0 {
			ascii = len(rest)
		}
		quoted = append(append(append(quoted[:0], '"'), rest[:ascii]...), '"')
		data, err = jsontext.AppendUnquote(data, quoted)
		rest = rest[ascii:]
	}
	if err != nil {
		// The decoder has checked all else, and this error's offset is not the line's.
		return nil, errors.New("a string has half a surrogate pair")
	}
	return data, nil
}
