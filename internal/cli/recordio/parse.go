package recordio

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dualkafka/dualkafka/internal/codec/header"
)

const (
	// maxTimestampMillis is in 2262. The binding counts in nanoseconds, and would wrap a later time.
	maxTimestampMillis = math.MaxInt64 / int64(time.Millisecond)
	// As seconds, these are the years 1973 to 2286. As milliseconds they are in the first four months of 1970.
	leastLikeSeconds, mostLikeSeconds = 100_000_000, 9_999_999_999
	// maxHeaders is librdkafka's own limit for a record that it reads.
	maxHeaders = 100_000
	// unset is Kafka's number for no partition or no timestamp.
	unset = -1
)

// jsonParser uses jsontext because encoding/json matches field names in any
// case, takes the last of a repeated field, and turns bad Unicode into U+FFFD.
type jsonParser struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	// kcat says that the lines are in the format Kcat.
	kcat bool
	// printed says that the line has the field "stamp", as each that Append writes does.
	printed bool
}

func (p *jsonParser) parse(line []byte, message *kafka.Message) error {
	if bytes.HasPrefix(bytes.TrimSpace(line), []byte("[")) {
		return errors.New("an array, not a JSON object; jq -c '.[]' prints its objects one per line")
	}
	p.input, p.printed = *bytes.NewBuffer(line), false
	p.decoder.Reset(&p.input, jsontext.AllowInvalidUTF8(p.kcat))
	err := p.record(message)
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		if string(bytes.TrimSpace(line)) == "{" {
			return errors.New("invalid JSON: the object goes on past its line; jq -c . prints each on one")
		}
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	if err != nil {
		return err
	}
	if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		if bytes.Contains(line, []byte("}\r")) {
			return errCarriageReturns
		}
		return errors.New("more follows the record's closing brace; write one object per line")
	}
	return p.checkUnit(message.Timestamp)
}

func (p *jsonParser) record(message *kafka.Message) error {
	if p.kcat {
		return p.kcatRecord(message)
	}
	var id []byte
	var hasValue, idIsText bool
	err := p.object(func(field string) error {
		name := strings.TrimSuffix(field, base64Suffix)
		hasValue = hasValue || name == "value"
		if name != "id" {
			return p.recordField(field, message)
		}
		idIsText = idIsText || p.decoder.PeekKind() == '"'
		return p.bytes(field, &id)
	})
	switch {
	case err != nil || id == nil:
		return err
	case !hasValue: // Many a value has an id of its own, and must not become a tombstone.
		return fmt.Errorf(`%w "id" in a line with no "value"`, errUnknownField)
	case !idIsText:
		return errors.New("id must be a string")
	}
	message.Headers = append(message.Headers, kafka.Header{Key: header.IDKey, Value: id})
	return nil
}

// checkUnit refuses what retention would delete at once. A record that was printed really has its timestamp.
func (p *jsonParser) checkUnit(timestamp time.Time) error {
	if p.printed || !likeSeconds(timestamp) {
		return nil
	}
	otherwise := `add "stamp":null if 1970 is meant`
	if p.kcat {
		otherwise = `drop "ts" for the current time`
	}
	return fmt.Errorf("timestamp %d looks like seconds, and as milliseconds is in 1970; write %[1]d000, or %s", timestamp.UnixMilli(), otherwise)
}

func likeSeconds(timestamp time.Time) bool {
	n := timestamp.UnixMilli()
	return leastLikeSeconds <= n && n <= mostLikeSeconds
}

// object calls read for each field, with the decoder at the field's value.
func (p *jsonParser) object(read func(field string) error) error {
	open, err := p.decoder.ReadToken()
	if err != nil {
		return err
	}
	if open.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	for {
		name, err := p.decoder.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
}

func (p *jsonParser) recordField(field string, message *kafka.Message) error {
	switch field {
	case "topic":
		return p.topic(message)
	case "partition":
		partition, err := p.number(field, math.MaxInt32)
		message.TopicPartition.Partition = int32(partition)
		return err
	case "timestamp":
		millis, err := p.number("timestamp, in milliseconds since 1970,", maxTimestampMillis)
		if millis != unset {
			message.Timestamp = time.UnixMilli(millis)
		}
		return err
	case "headers":
		return p.headers(message)
	case "stamp", "cluster", "offset", "late", "writer_time_us":
		p.printed = p.printed || field == "stamp"
		return p.decoder.SkipValue()
	}
	return p.keyOrValue(field, &message.Key, &message.Value)
}

func (p *jsonParser) topic(message *kafka.Message) error {
	token, err := p.decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != '"' || token.String() == "" {
		return errors.New("topic must be a string that is not empty")
	}
	message.TopicPartition.Topic = new(token.String())
	return nil
}

func (p *jsonParser) number(what string, limit int64) (int64, error) {
	raw, err := p.decoder.ReadValue()
	if err != nil || raw.Kind() == 'n' {
		return unset, err
	}
	// Data frames write whole numbers as 3.0, and protobuf's JSON writes long ones as strings.
	digits, fraction, _ := strings.Cut(strings.Trim(string(raw), `"`), ".")
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || strings.Trim(fraction, "0") != "" || n < unset || n > limit {
		return unset, fmt.Errorf("%s must be a whole number from 0 to %d", what, limit)
	}
	return n, nil
}

func (p *jsonParser) headers(message *kafka.Message) error {
	open, err := p.decoder.ReadToken()
	if err != nil || open.Kind() == 'n' {
		return err
	}
	if open.Kind() != '[' {
		return errors.New(`headers must be an array, such as [{"key":"h","value":"v"}]`)
	}
	for p.decoder.PeekKind() != ']' {
		if len(message.Headers) == maxHeaders {
			return errTooManyHeaders
		}
		var key, value []byte
		err := p.object(func(field string) error { return p.keyOrValue(field, &key, &value) })
		if err == nil && key == nil {
			err = errors.New("no key")
		}
		if err != nil {
			return fmt.Errorf("header %d: %w", len(message.Headers)+1, err)
		}
		message.Headers = append(message.Headers, kafka.Header{Key: string(key), Value: value})
	}
	_, err = p.decoder.ReadToken()
	return err
}

// keyOrValue reads the fields that a record and a header have in common.
func (p *jsonParser) keyOrValue(field string, key, value *[]byte) error {
	switch strings.TrimSuffix(field, base64Suffix) {
	case "key":
		return p.bytes(field, key)
	case "value":
		return p.bytes(field, value)
	default:
		return fmt.Errorf("%w %.40q", errUnknownField, field)
	}
}

// bytes reads a field that may be given in base64.
func (p *jsonParser) bytes(field string, target *[]byte) error {
	name, isBase64 := strings.CutSuffix(field, base64Suffix)
	raw, err := p.decoder.ReadValue()
	switch {
	case err != nil || raw.Kind() == 'n':
	case *target != nil:
		err = fmt.Errorf("both %s and %s%s are given", name, name, base64Suffix)
	case isBase64:
		if *target, err = decodeBase64(raw); err != nil {
			err = fmt.Errorf("%s: %w", field, err)
		}
	case raw.Kind() == '"':
		*target, err = jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw)
	default:
		*target = bytes.Clone(raw)
	}
	return err
}

// decodeBase64 takes the standard alphabet, padded or not.
func decodeBase64(raw jsontext.Value) ([]byte, error) {
	text, err := jsontext.AppendUnquote(nil, raw)
	if err != nil {
		return nil, errors.New("not a string")
	}
	encoding := base64.RawStdEncoding
	if bytes.ContainsRune(text, base64.StdPadding) {
		encoding = base64.StdEncoding
	}
	return encoding.AppendDecode([]byte{}, text)
}
