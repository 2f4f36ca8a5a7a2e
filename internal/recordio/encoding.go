package recordio

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	utf8Mark    = "\xef\xbb\xbf"
	utf16LEMark = "\xff\xfe"
	utf16BEMark = "\xfe\xff"
	utf32LEMark = "\xff\xfe\x00\x00"
	utf32BEMark = "\x00\x00\xfe\xff"
)

// marks has UTF-32 first, because one of its marks begins with one of UTF-16's.
var marks = []string{utf32LEMark, utf32BEMark, utf16LEMark, utf16BEMark, utf8Mark}

// decodeInput returns the input after its byte-order mark, as UTF-8 if the mark says UTF-16.
func decodeInput(input io.Reader) (source *bufio.Reader, fromUTF16 bool, err error) {
	source = bufio.NewReaderSize(input, readBufferBytes)
	mark, err := takeMark(source)
	var order binary.ByteOrder
	switch mark {
	case utf32LEMark, utf32BEMark:
		return source, false, fmt.Errorf("%w: it is UTF-32; convert it with iconv -f UTF-32 -t UTF-8", ErrEncoding)
	case utf16LEMark:
		order = binary.LittleEndian
	case utf16BEMark:
		order = binary.BigEndian
	default:
		return source, false, err
	}
	return bufio.NewReaderSize(&utf16Reader{source: source, order: order}, readBufferBytes), true, err
}

// takeMark looks a byte further only while a mark is still possible, so that a
// short first line on a pipe is not kept waiting.
func takeMark(source *bufio.Reader) (string, error) {
	if _, err := source.Peek(1); err != nil {
		return "", err
	}
	for _, mark := range marks {
		for n := 1; ; n++ {
			head, err := source.Peek(n)
			if err != nil && !errors.Is(err, io.EOF) {
				return "", err
			}
			if string(head) != mark[:n] {
				break
			}
			if n == len(mark) {
				_, err := source.Discard(n)
				return mark, err
			}
		}
	}
	return "", nil
}

// looksLikeUTF16 reports whether a line begins as printable ASCII with a zero beside every byte.
func looksLikeUTF16(line []byte) bool {
	const fewestCharacters, mostCharacters = 2, 16
	characters := min(len(line)/2, mostCharacters)
	if characters < fewestCharacters {
		return false
	}
	var order binary.ByteOrder = binary.LittleEndian
	if line[0] == 0 {
		order = binary.BigEndian
	}
	for i := range characters {
		if c := order.Uint16(line[2*i:]); (c < ' ' || c > '~') && c != '\t' && c != '\r' {
			return false
		}
	}
	return true
}

// utf16Reader transcodes to UTF-8. What is not UTF-16 becomes a byte that is
// not UTF-8, so that its line can be refused; the usual decoders write U+FFFD,
// which would pass for data.
type utf16Reader struct {
	source *bufio.Reader
	order  binary.ByteOrder
	// pending is the bytes of character that are not yet handed over.
	pending   []byte
	character [utf8.UTFMax]byte
	err       error
}

func (r *utf16Reader) Read(p []byte) (int, error) {
	n := 0
	for n < len(p) {
		if len(r.pending) == 0 {
			// Reading past a line end could wait for input that has not been written yet.
			if r.err != nil || n > 0 && p[n-1] == '\n' {
				return n, r.err
			}
			r.pending = r.nextCharacter()
		}
		copied := copy(p[n:], r.pending)
		r.pending = r.pending[copied:]
		n += copied
	}
	return n, nil
}

func (r *utf16Reader) nextCharacter() []byte {
	const invalid = 0xff
	out := r.character[:0]
	unit, whole := r.peekUnit()
	if !whole {
		if r.source.Buffered() > 0 {
			return append(out, invalid)
		}
		return nil
	}
	r.skipUnit()
	if !utf16.IsSurrogate(unit) {
		return utf8.AppendRune(out, unit)
	}
	second, _ := r.peekUnit()
	character := utf16.DecodeRune(unit, second)
	if character == utf8.RuneError {
		return append(out, invalid)
	}
	r.skipUnit()
	return utf8.AppendRune(out, character)
}

func (r *utf16Reader) peekUnit() (unit rune, whole bool) {
	var bytes []byte
	if bytes, r.err = r.source.Peek(2); r.err != nil {
		return 0, false
	}
	return rune(r.order.Uint16(bytes)), true
}

// skipUnit follows a successful peekUnit, and so cannot fail.
func (r *utf16Reader) skipUnit() { _, _ = r.source.Discard(2) }
