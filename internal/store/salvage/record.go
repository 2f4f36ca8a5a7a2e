package salvage

import "encoding/binary"

// Logs and manifests are records, cut into fragments that never cross a frame's end. A fragment's header is its
// checksum (4 bytes), its length (2) and its type (1); in a log, then the log's number (4) and a sync offset (8).
const (
	frameBytes  = 32 << 10
	shortHeader = 7
)

// headerBytes is indexed by (type-1)/4, and (type-1)%4 is a fragment's place in its record.
var headerBytes = [...]int{shortHeader, shortHeader + 4, shortHeader + 12}

const (
	placeWhole = iota
	placeFirst
	placeMiddle
	placeLast
)

type fragment struct {
	header, place int
	payload       []byte
}

// fragmentAt returns the sound fragment that starts at pos, if there is one. A log's file is reused, so what lies
// past its end can be sound too, but has another log's number. A manifest's number is 0.
func fragmentAt(file []byte, pos int, number uint64) (f fragment, ok bool) {
	b := file[pos:min(len(file), pos-pos%frameBytes+frameBytes)]
	if len(b) < shortHeader || b[6] == 0 || int(b[6]) > 4*len(headerBytes) {
		return f, false
	}
	f.header, f.place = headerBytes[(b[6]-1)/4], int(b[6]-1)%4
	end := f.header + int(binary.LittleEndian.Uint16(b[4:]))
	switch {
	case end > len(b) || (f.header == shortHeader) != (number == 0):
		return f, false
	case number != 0 && binary.LittleEndian.Uint32(b[shortHeader:]) != uint32(number):
		return f, false
	}
	f.payload = b[f.header:end]
	return f, checksum(b[6:end]) == binary.LittleEndian.Uint32(b)
}

// A stretch is the bytes from start up to end.
type stretch struct{ start, end int }

type record struct {
	data []byte
	// suspect are the parts of data that failed their checksum. They keep the rest in its place.
	suspect []stretch
	// cut says that the record's end was not found.
	cut bool
}

func (r record) whole() bool { return !r.cut && len(r.suspect) == 0 }

// addSuspect appends what the bad bytes would hold if only their content were wrong, and not their layout.
func (r *record) addSuspect(file []byte, bad stretch, header int) {
	start := len(r.data)
	for pos := bad.start; pos < bad.end; {
		end := min(bad.end, pos-pos%frameBytes+frameBytes)
		r.data, pos = append(r.data, file[min(pos+header, end):end]...), end
	}
	r.suspect = append(r.suspect, stretch{start, len(r.data)})
}

// A recordFile is what can be read of a log or a manifest.
type recordFile struct {
	records []record
	// skipped are bad bytes that a sound fragment follows.
	skipped []stretch
	// end is where the last sound fragment ends.
	end int
}

func readRecords(file []byte, number uint64) (r recordFile) {
	var open *record
	finish := func(cut bool) {
		if open != nil {
			open.cut = cut
			r.records, open = append(r.records, *open), nil
		}
	}
	for pos := 0; pos < len(file); {
		f, ok := fragmentAt(file, pos, number)
		if !ok {
			pos++
			continue
		}
		continues := f.place == placeMiddle || f.place == placeLast
		padding := pos%frameBytes == 0 && pos-r.end < f.header
		if bad := (stretch{r.end, pos}); pos > r.end && !padding {
			r.skipped = append(r.skipped, bad)
			if open == nil && continues {
				open = &record{}
			}
			if open != nil {
				open.addSuspect(file, bad, f.header)
			}
		}
		if !continues {
			finish(true)
			open = &record{}
		}
		if open != nil {
			open.data = append(open.data, f.payload...)
		}
		if f.place == placeWhole || f.place == placeLast {
			finish(false)
		}
		pos += f.header + len(f.payload)
		r.end = pos
	}
	finish(true)
	return r
}
