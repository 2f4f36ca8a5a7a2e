package recordio

import (
	"bytes"
	"fmt"
	"io"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Warning is about a line that was read, but may not be what was meant.
type Warning string

const (
	// grep and sort add a line feed to a file of carriage returns, which then passes for one value.
	warnCarriageReturn Warning = "a carriage return does not end a line, and is sent as part of the record"
	// The decoder of UTF-16 leaves it for half a character, and jq for each byte of kcat's that is not UTF-8.
	warnReplacement Warning = "U+FFFD is sent as it is, but may stand for bytes that a conversion lost"
	warnSeconds     Warning = "a timestamp looks like seconds, but its line has a stamp, so it is sent as a time in 1970"
)

// Reader turns lines into messages. It is not safe from several goroutines. Its fields are optional, and are set
// before the first Read.
type Reader struct {
	// Text is for the format Text only.
	Text TextOptions
	// Warn is told of the first line that earns each warning.
	Warn func(line int64, warning Warning)

	format Format
	lines  lineReader
	json   jsonParser
	warned map[Warning]bool
}

// NewReader returns a Reader of input, which it does not touch before the first Read.
func NewReader(input io.Reader, format Format) *Reader {
	return &Reader{format: format, lines: lineReader{input: input}, json: jsonParser{kcat: format == Kcat}, warned: map[Warning]bool{}}
}

// Read returns the next record as soon as its line is complete. The message is
// the caller's to keep. Its topic is nil and its partition [kafka.PartitionAny]
// unless the line gives them.
//
// After a [*LineError], the next call reads the next line. Any other error is
// final: [io.EOF], [ErrEncoding] or the input's own. A line that an I/O error
// cut short is not returned.
func (r *Reader) Read() (*kafka.Message, error) {
	line, err := r.nextRecordLine()
	if err != nil {
		return nil, err
	}
	if err := r.checkText(line); err != nil {
		return nil, err
	}
	message := &kafka.Message{TopicPartition: kafka.TopicPartition{Partition: kafka.PartitionAny}}
	if err := r.parse(line, message); err != nil {
		return nil, &LineError{Line: r.Line(), Err: err}
	}
	if !r.Text.Binary {
		r.warnIf(r.format == Text && bytes.IndexByte(line, '\r') >= 0, warnCarriageReturn)
		r.warnIf(bytes.Contains(line, []byte("\ufffd")), warnReplacement)
		r.warnIf(likeSeconds(message.Timestamp), warnSeconds)
	}
	return message, nil
}

// Line returns the number, from 1, of the line that Read last returned or refused.
func (r *Reader) Line() int64 { return r.lines.number }

// nextRecordLine skips blank lines, except where one is a value.
func (r *Reader) nextRecordLine() ([]byte, error) {
	keyed := r.Text.Delimiter != ""
	for {
		line, err := r.lines.next(r.Text.Binary)
		if err != nil || r.format == Text && !keyed {
			return line, err
		}
		if !r.Text.Binary {
			// Joined files have a mark at each seam.
			line = bytes.TrimPrefix(line, []byte(utf8Mark))
		}
		if len(bytes.TrimLeft(line, " \t\r")) > 0 || keyed && bytes.Contains(line, []byte(r.Text.Delimiter)) {
			return line, nil
		}
	}
}

// checkText ends the input if its first line is not text, since some later lines of a binary file would pass.
func (r *Reader) checkText(line []byte) error {
	// Within an object the parser judges each byte, and kcat's strings may hold any.
	if r.Text.Binary || r.format != Text && bytes.HasPrefix(line, []byte(`{"`)) || isText(line) {
		return nil
	}
	advice := "unpack a compressed file, or convert another encoding with iconv -f UTF-16LE (or UTF-16BE, UTF-32, CP1252) -t UTF-8"
	if r.format == Text {
		advice += "; to send the bytes as they are, use --binary"
	}
	if r.Line() > 1 {
		return &LineError{Line: r.Line(), Err: fmt.Errorf("not UTF-8, or has a zero byte; %s", advice)}
	}
	r.lines.finalErr = fmt.Errorf("%w: its first line is not UTF-8, or has a zero byte; %s", ErrEncoding, advice)
	return r.lines.finalErr
}

func (r *Reader) parse(line []byte, message *kafka.Message) error {
	if r.format != Text {
		if err := r.json.parse(line, message); err != nil {
			return r.withAdvice(line, err)
		}
		return nil
	}
	// A value that was printed has its line feed, whatever it holds.
	if !r.Text.Binary && !r.lines.ended && bytes.IndexByte(line, '\r') >= 0 {
		return fmt.Errorf("%w, or add a line feed if this is one value", errCarriageReturns)
	}
	return r.Text.parse(line, message)
}

func (r *Reader) warnIf(earned bool, warning Warning) {
	if earned && r.Warn != nil && !r.warned[warning] {
		r.warned[warning] = true
		r.Warn(r.Line(), warning)
	}
}
