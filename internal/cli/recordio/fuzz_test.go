package recordio

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
)

// Whatever is read, in any format, must be read back the same from the JSON that consume would print for it.
func FuzzRead(f *testing.F) {
	f.Add([]byte(`{"topic":"t","partition":1,"key_base64":"/w==","value":{"a":[1]},"headers":[{"key":"h","value":null}],"timestamp":5}` + "\r\n\n"))
	f.Add([]byte("\xff\xfea\x00\n\x00"))
	f.Add([]byte(`{"ts":5,"headers":["h",null],"key":null,"payload":"\u0000` + "\xff\"}"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, format := range []Format{Text, JSON, Kcat} {
			reader := NewReader(bytes.NewReader(input), format)
			for {
				m, err := reader.Read()
				if reader.Line() > int64(len(input)) {
					t.Fatalf("line %d of %d bytes", reader.Line(), len(input))
				} else if _, onlyThisLine := errors.AsType[*LineError](err); onlyThisLine {
					continue
				} else if err != nil {
					break
				}
				line := JSON.Append(nil, &Record{Topic: "t", Key: m.Key, Value: m.Value, Headers: m.Headers})
				again, err := NewReader(bytes.NewReader(line), JSON).Read()
				if err != nil || !reflect.DeepEqual([][]byte{again.Key, again.Value}, [][]byte{m.Key, m.Value}) || len(again.Headers) != len(m.Headers) {
					t.Fatalf("%q was read back as %v, %v", line, again, err)
				}
			}
		}
	})
}
