package disk

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The witness file holds a commit count and its CRC-32, both big-endian.
const (
	witnessName = "COMMITS"
	witnessSize = 12
)

// readWitness returns 0 if the file is missing or torn: a witness that is lost proves nothing.
func readWitness(fsys vfs.FS, dir string) (uint64, error) {
	file, err := fsys.Open(fsys.PathJoin(dir, witnessName))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	b, err := io.ReadAll(io.LimitReader(file, witnessSize))
	if err != nil || len(b) < witnessSize || crc32.ChecksumIEEE(b[:8]) != binary.BigEndian.Uint32(b[8:]) {
		return 0, err
	}
	return binary.BigEndian.Uint64(b), nil
}

func writeWitness(file vfs.File, commits uint64) error {
	b := binary.BigEndian.AppendUint64(make([]byte, 0, witnessSize), commits)
	_, err := file.WriteAt(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)), 0)
	return err
}
