package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// MaxUnpacked is the most bytes that a batch's records may take once they are decompressed.
const MaxUnpacked = 64 << 20

// The codecs, as a batch's attributes number them.
const (
	plain = iota
	gzipped
	snapped
	lz4Framed
	zstandard
)

// The decoder is safe for concurrent use, and none of its options can be refused.
var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxUnpacked))
	return decoder
})

func unpack(codec int16, packed []byte) (records []byte, err error) {
	switch codec {
	case plain:
		records = packed
	case gzipped:
		var r *gzip.Reader
		if r, err = gzip.NewReader(bytes.NewReader(packed)); err == nil {
			records, err = io.ReadAll(io.LimitReader(r, MaxUnpacked+1))
		}
	case snapped:
		records, err = unsnap(packed)
	case lz4Framed:
		records, err = io.ReadAll(io.LimitReader(lz4.NewReader(bytes.NewReader(packed)), MaxUnpacked+1))
	case zstandard:
		records, err = zstdDecoder().DecodeAll(packed, nil)
	default:
		err = fmt.Errorf("there is no codec %d", codec)
	}
	switch {
	case len(records) > MaxUnpacked, errors.Is(err, xerial.ErrDstTooSmall), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, ErrTooLarge
	case err != nil:
		return nil, fmt.Errorf("%w: it cannot be decompressed: %w", ErrInvalid, err)
	}
	return records, nil
}

// unsnap reads both a bare block, as librdkafka sends, and Java's framing, which does not give the size.
func unsnap(packed []byte) ([]byte, error) {
	room := 4 * len(packed)
	if size, err := snappy.DecodedLen(packed); err == nil {
		room = max(room, size)
	}
	for ; ; room = 4*room + 1 {
		records, err := xerial.DecodeCapped(make([]byte, 0, min(room, MaxUnpacked)), packed)
		if !errors.Is(err, xerial.ErrDstTooSmall) || room >= MaxUnpacked {
			return records, err
		}
	}
}
