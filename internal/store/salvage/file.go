package salvage

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// maxFileBytes is far above what a store writes: its files are a few MiB, or else hold one huge record.
	maxFileBytes = 2 << 30
	pageBytes    = 4 << 10
)

// A Fault is what is wrong with one file.
type Fault struct{ File, Problem string }

func (f Fault) String() string { return f.File + ": " + f.Problem }

type directory struct {
	fs    vfs.FS
	path  string
	names []string
	// skipBadPages reads a page that the device refuses as zeros, which then fail their checksum.
	skipBadPages bool
}

func logName(number uint64) string   { return fmt.Sprintf("%06d.log", number) }
func tableName(number uint64) string { return fmt.Sprintf("%06d.sst", number) }

// numbered returns, in order, the numbers of the files that are named prefix, number, suffix.
func (d directory) numbered(prefix, suffix string) (numbers []uint64) {
	for _, name := range d.names {
		digits := strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix)
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil && name == fmt.Sprintf("%s%06d%s", prefix, n, suffix) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (d directory) size(name string) (int64, error) {
	info, err := d.fs.Stat(d.fs.PathJoin(d.path, name))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (d directory) read(name string) ([]byte, error) {
	size, err := d.size(name)
	if err != nil {
		return nil, err
	}
	return d.readAt(name, 0, min(size, maxFileBytes))
}

func (d directory) readAt(name string, offset, length int64) ([]byte, error) {
	file, err := d.fs.Open(d.fs.PathJoin(d.path, name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	b := make([]byte, length)
	n, err := file.ReadAt(b, offset)
	if n == len(b) || errors.Is(err, io.EOF) {
		return b[:n], nil
	}
	if !d.skipBadPages || !errors.Is(err, syscall.EIO) {
		return nil, err
	}
	for page := range slices.Chunk(b, pageBytes) {
		if _, err := file.ReadAt(page, offset); err != nil {
			clear(page)
		}
		offset += pageBytes
	}
	return b, nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// masked returns a CRC-32C in the form that Pebble stores.
func masked(crc uint32) uint32 { return (crc>>15 | crc<<17) + 0xa282ead8 }

func checksum(b []byte) uint32 { return masked(crc32.Checksum(b, castagnoli)) }
