package bytesize

import "testing"

func TestSet(t *testing.T) {
	for text, want := range map[string]Size{
		"4096": 4096, "12B": 12, "64MiB": 64 << 20, "64 mib": 64 << 20, "64M": 64 << 20, "8Gi": 8 << 30,
		"1.5GiB": 3 << 29, "2kB": 2000, "1.1MB": 1_100_000,
		"": 0, "0": 0, "-1": 0, "MiB": 0, "1e9": 0, "64XB": 0, "99999999TiB": 0,
	} {
		var got Size
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q gives %d and %v, want %d", text, got, err, want)
		}
	}
}

func TestString(t *testing.T) {
	for size, want := range map[Size]string{0: "0B", 1023: "1023B", 64 << 20: "64MiB", 3 << 29: "1.5GiB", 1 << 50: "1024TiB"} {
		if got := size.String(); got != want {
			t.Errorf("%d gives %s, want %s", size, got, want)
		}
	}
}
