package recordio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// MaxLineBytes is the longest line that is read, without its line end. It
// leaves room for a record of Kafka's default limit, 1 MiB, with every byte
// escaped.
const MaxLineBytes = 16 << 20

const readBufferBytes = 64 << 10

// lineReader splits input into numbered lines, and holds little more than MaxLineBytes.
type lineReader struct {
	input     io.Reader
	source    *bufio.Reader // nil until the encoding is known
	fromUTF16 bool
	number    int64
	// ended says that the last line returned had a line end.
	ended bool
	// long collects a line that does not fit in the source's buffer.
	long []byte
	// skipping is set while the rest of a refused line is still unread.
	skipping bool
	finalErr error
}

// next returns a line that is valid until the following call.
func (l *lineReader) next() ([]byte, error) {
	if l.source == nil {
		l.source, l.fromUTF16, l.finalErr = decodeInput(l.input)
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
	if line, l.ended = bytes.CutSuffix(line, []byte("\n")); l.ended {
		line = bytes.TrimSuffix(line, []byte("\r"))
	}
	if err := l.check(line); err != nil {
		return nil, err
	}
	return line, nil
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

func (l *lineReader) check(line []byte) error {
	switch {
	case len(line) > MaxLineBytes:
		return &LineError{Line: l.number, Err: ErrLineTooLong}
	case l.fromUTF16 && !utf8.Valid(line):
		return &LineError{Line: l.number, Err: errors.New("invalid UTF-16: half a surrogate pair or half a character")}
	case !l.fromUTF16 && l.number == 1 && looksLikeUTF16(line):
		l.finalErr = fmt.Errorf("%w: it looks like UTF-16 without a byte-order mark; convert it with iconv -f UTF-16LE (or UTF-16BE) -t UTF-8", ErrEncoding)
		return l.finalErr
	}
	return nil
}
