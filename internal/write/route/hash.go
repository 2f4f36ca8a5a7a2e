package route

import (
	"encoding/binary"
	"hash/fnv"
)

// murmur2 is 32-bit MurmurHash2 with Kafka's seed, and the sign bit cleared as the Java producer clears it.
func murmur2(key []byte) uint32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		var tail [4]byte
		copy(tail[:], key)
		h = (h ^ binary.LittleEndian.Uint32(tail[:])) * m
	}
	h = (h ^ h>>13) * m
	return (h ^ h>>15) & 0x7fffffff
}

// fnv1a is the absolute value of the signed 32-bit FNV-1a hash.
func fnv1a(key []byte) uint32 {
	hash := fnv.New32a()
	hash.Write(key)
	h := hash.Sum32()
	if int32(h) < 0 {
		return -h
	}
	return h
}
