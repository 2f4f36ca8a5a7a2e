package recordio

import (
	"bytes"
	"fmt"
	"io"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Reader turns lines into messages. It is not safe from several goroutines.
type Reader struct {
	format Format
	lines  lineReader
	json   jsonParser
}

// NewReader returns a Reader of input, which it does not touch before the first Read.
func NewReader(input io.Reader, format Format) *Reader {
	return &Reader{format: format, lines: lineReader{input: input}}
}

// Read returns the next record as soon as its line is complete. The message is
// the caller's to keep. Its topic is nil and its partition [kafka.PartitionAny]
// unless the line gives them.
//
// After a [*LineError], the next call reads the next line. Any other error is
// final: [io.EOF], [ErrEncoding] or the input's own. A line that an I/O error
// cut short is not returned.
func (r *Reader) Read() (*kafka.Message, error) {
	for {
		line, err := r.lines.next()
		if err != nil {
			return nil, err
		}
		message := &kafka.Message{TopicPartition: kafka.TopicPartition{Partition: kafka.PartitionAny}}
		if r.format == Text {
			// A value that was printed has its line feed, whatever it holds.
			if !r.lines.ended && bytes.IndexByte(line, '\r') >= 0 {
				return nil, &LineError{Line: r.Line(), Err: fmt.Errorf("%w, or add a line feed if this is one value", errCarriageReturns)}
			}
			message.Value = append([]byte{}, line...)
			return message, nil
		}
		// Joined files have a mark at each seam, where in JSON it cannot be data.
		line = bytes.TrimPrefix(line, []byte(utf8Mark))
		if len(bytes.TrimLeft(line, " \t\r")) == 0 {
			continue
		}
		if err := r.json.parse(line, message); err != nil {
			return nil, &LineError{Line: r.Line(), Err: err}
		}
		return message, nil
	}
}

// Line returns the number, from 1, of the line that Read last returned or refused.
func (r *Reader) Line() int64 { return r.lines.number }
