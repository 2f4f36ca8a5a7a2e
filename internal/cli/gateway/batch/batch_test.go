package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

func sealed(codec int16, count int32, records []byte) []byte {
	raw := kmsg.RecordBatch{
		Length: int32(headerLen - afterLength + len(records)), Magic: magic, Attributes: codec,
		LastOffsetDelta: count - 1, ProducerID: -1, NumRecords: count, Records: records,
	}
	data := raw.AppendTo(nil)
	binary.BigEndian.PutUint32(data[magicAt+1:], crc32.Checksum(data[afterChecksum:], castagnoli))
	return data
}

func recordsOf(value []byte) []byte {
	var b Builder
	b.Add(&model.Record{Value: value, Timestamp: time.UnixMilli(5), Headers: []model.Header{{Key: "h"}}})
	data, _ := b.Take()
	return data[headerLen:]
}

// packings has one record in every codec, and in Java's framing of snappy.
func packings(t testing.TB, value []byte) (all [][]byte) {
	records := recordsOf(value)
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		compressor, err := kgo.DefaultCompressor(codec)
		if err != nil {
			t.Fatal(err)
		}
		packed, kind := compressor.Compress(new(bytes.Buffer), records)
		all = append(all, sealed(int16(kind), 1, packed))
	}
	return append(all, sealed(plain, 1, records), sealed(snapped, 1, xerial.Encode(nil, records)))
}

func TestEveryCodecIsRead(t *testing.T) {
	for _, value := range [][]byte{{1}, make([]byte, 1<<20)} {
		for i, data := range packings(t, value) {
			b, err := Parse(data)
			if err != nil || b.Count != 1 {
				t.Fatalf("packing %d: %v", i, err)
			}
			for r := range b.All() {
				if r.Key != nil || !bytes.Equal(r.Value, value) || len(r.Headers) != 1 {
					t.Errorf("packing %d has another record", i)
				}
			}
		}
	}
}

func TestNoCodecUnpacksPastTheLimit(t *testing.T) {
	for i, data := range packings(t, make([]byte, MaxUnpacked)) {
		if _, err := Parse(data); !errors.Is(err, ErrTooLarge) {
			t.Errorf("packing %d: %v", i, err)
		}
	}
}

// The checksum is made to fit, or the fuzzer would never get past it.
func FuzzParse(f *testing.F) {
	for _, data := range packings(f, []byte("value value value value")) {
		f.Add(data[afterChecksum+1], int32(1), data[headerLen:])
	}
	f.Fuzz(func(t *testing.T, codec byte, count int32, records []byte) {
		b, err := Parse(sealed(int16(codec), count, records))
		var found int32
		for range b.All() {
			found++
		}
		if err == nil && found != count || err != nil && found > 0 {
			t.Errorf("it counts %d records, and has %d: %v", count, found, err)
		}
	})
}
