package disk

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The count file holds a commit count and its CRC-32, both big-endian.
const (
	countName = "COMMITS"
	countSize = 12
)

// readCount returns 0 if the file is missing or torn: a count that is lost proves nothing.
func readCount(fsys vfs.FS, dir string) (uint64, error) {
	file, err := fsys.Open(fsys.PathJoin(dir, countName))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	b, err := io.ReadAll(io.LimitReader(file, countSize))
	if err != nil || len(b) < countSize || crc32.ChecksumIEEE(b[:8]) != binary.BigEndian.Uint32(b[8:]) {
		return 0, err
	}
	return binary.BigEndian.Uint64(b), nil
}

func writeCount(file vfs.File, commits uint64) error {
	b := binary.BigEndian.AppendUint64(make([]byte, 0, countSize), commits)
	_, err := file.WriteAt(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)), 0)
	return err
}
