package recordio

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// TextOptions say how a line of the format [Text] is read.
type TextOptions struct {
	// Delimiter, if it is set, ends the key that each line begins with.
	Delimiter Delimiter
	// EmptyAsNull reads an empty key or value as null.
	EmptyAsNull bool
	// Binary takes every byte but the line feed as data.
	Binary bool
}

func (o TextOptions) parse(line []byte, message *kafka.Message) error {
	if o.Delimiter == "" {
		message.Value = o.own(line)
		return nil
	}
	key, value, found := bytes.Cut(line, []byte(o.Delimiter))
	if !found {
		return fmt.Errorf("no %q ends the key; give -K the delimiter that the lines have", o.Delimiter)
	}
	message.Key, message.Value = o.own(key), o.own(value)
	return nil
}

func (o TextOptions) own(data []byte) []byte {
	if o.EmptyAsNull && len(data) == 0 {
		return nil
	}
	return append([]byte{}, data...)
}

// isText is the one rule for what is text. Compressed files break it, and so do other encodings.
func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// A Delimiter stands between a key and its value in a line of text. A pointer to one is a command-line flag's value.
type Delimiter string

// delimiterEscape matches the escapes of kcat's -K. Any other backslash stands for itself.
var delimiterEscape = regexp.MustCompile(`\\([tnr]|x[[:xdigit:]]{2})`)

// Set reads a delimiter in which \t and \xNN each stand for a byte.
func (d *Delimiter) Set(text string) error {
	text = delimiterEscape.ReplaceAllStringFunc(text, func(escape string) string {
		unquoted, _ := strconv.Unquote(`"` + escape + `"`) // Go has each of these escapes.
		return unquoted
	})
	if text == "" || strings.ContainsAny(text, "\r\n") {
		return errors.New(`expected a delimiter such as : or \t, with no line end in it`)
	}
	*d = Delimiter(text)
	return nil
}

func (d Delimiter) String() string { return string(d) }

// Type names the flag's argument in help.
func (*Delimiter) Type() string { return "delimiter" }

// AppendKey appends what comes before the value in a line of text, which without a delimiter is nothing.
func (d Delimiter) AppendKey(dst, key []byte) []byte {
	if d == "" {
		return dst
	}
	return append(append(dst, key...), d...)
}

// FitsKey reports whether what AppendKey writes reads back as the same key.
func (d Delimiter) FitsKey(key []byte) bool {
	if d == "" {
		return true
	}
	// The key "a:" does not hold the delimiter "::", and would still be cut short.
	return fitsLine(key) && bytes.Index(d.AppendKey(nil, key), []byte(d)) == len(key)
}

// FitsText reports whether a value written as text reads back unchanged, wherever its line falls.
func FitsText(value []byte) bool { return fitsLine(value) && !bytes.HasSuffix(value, []byte("\r")) }

func fitsLine(data []byte) bool {
	return data != nil && isText(data) && bytes.IndexByte(data, '\n') < 0 && !bytes.HasPrefix(data, []byte(utf8Mark))
}
