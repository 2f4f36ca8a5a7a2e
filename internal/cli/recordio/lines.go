package recordio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes is the longest line that is read, without its line end. It
// leaves room for a record of Kafka's default limit, 1 MiB, with every byte
// escaped.
const MaxLineBytes = 16 << 20

const readBufferBytes = 64 << 10

// lineReader splits input into numbered lines, and holds little more than MaxLineBytes.
type lineReader struct {
	input  io.Reader
	source *bufio.Reader // nil before the first line
	number int64
	// ended says that the last line returned had a line end.
	ended bool
	// long collects a line that does not fit in the source's buffer.
	long []byte
	// skipping is set while the rest of a refused line is still unread.
	skipping bool
	finalErr error
}

// next returns a line that is valid until the following call. If binary is set, as it must then be in every call,
// a byte-order mark and a carriage return are data.
func (l *lineReader) next(binary bool) ([]byte, error) {
	if l.source == nil {
		l.finalErr = l.open(binary)
	}
	for l.skipping && l.finalErr == nil {
		_, l.skipping = l.readPiece()
	}
	if l.finalErr != nil {
		return nil, l.finalErr
	}

	line, more := l.readPiece()
	if more {
		l.long = append(l.long[:0], line...)
		for more && len(l.long) <= MaxLineBytes+len("\r") {
			line, more = l.readPiece()
			l.long = append(l.long, line...)
		}
		line, l.skipping = l.long, more
	}
	if l.finalErr != nil && (len(line) == 0 || !errors.Is(l.finalErr, io.EOF)) {
		return nil, l.finalErr
	}
	l.number++
	line, l.ended = bytes.CutSuffix(line, []byte("\n"))
	if l.ended && !binary {
		line = bytes.TrimSuffix(line, []byte("\r"))
	}
	switch {
	case len(line) <= MaxLineBytes:
		return line, nil
	case !binary && bytes.IndexByte(line[:MaxLineBytes], '\r') >= 0:
		return nil, &LineError{Line: l.number, Err: fmt.Errorf("%w, perhaps because %w", ErrLineTooLong, errCarriageReturns)}
	}
	return nil, &LineError{Line: l.number, Err: ErrLineTooLong}
}

func (l *lineReader) open(binary bool) error {
	l.source = bufio.NewReaderSize(l.input, readBufferBytes)
	if binary {
		return nil
	}
	text, err := decode(l.source)
	l.source = bufio.NewReaderSize(text, readBufferBytes)
	return err
}

// readPiece returns up to a buffer's worth of a line, and whether the line goes on.
func (l *lineReader) readPiece() (piece []byte, more bool) {
	piece, err := l.source.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return piece, true
	}
	l.finalErr = err
	return piece, false
}

const utf8Mark = "\ufeff"

// decode returns the input after its byte-order mark, as UTF-8 if the mark says UTF-16.
func decode(input *bufio.Reader) (io.Reader, error) {
	// The decoder waits for three bytes, which would hold up a first line such as "1" on a pipe. No mark is ASCII.
	if first, err := input.Peek(1); err != nil || first[0] < utf8.RuneSelf {
		return input, err
	}
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop)), nil
}
