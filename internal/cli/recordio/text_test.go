package recordio

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func spell(data []byte) string {
	if data == nil {
		return "<null>"
	}
	return string(data)
}

func TestTextOptions(t *testing.T) {
	for name, test := range map[string]struct {
		options       TextOptions
		input         string
		want, refused []string
	}{
		"first delimiter": {TextOptions{Delimiter: ":"}, "k:a:b\r\nk:\n:v\n k : v ", []string{"k=a:b", "k=", "=v", " k = v "}, nil},
		"long delimiter":  {TextOptions{Delimiter: "::"}, "a:b:::c\n", []string{"a:b=:c"}, nil},
		"blank lines":     {TextOptions{Delimiter: "\t"}, "\n  \n\t\nk\tv\n\r\n", []string{"=", "k=v"}, nil},
		"joined files":    {TextOptions{Delimiter: ":"}, utf8Mark + "k:1\n" + utf8Mark + "k:2\n", []string{"k=1", "k=2"}, nil},
		"UTF-16":          {TextOptions{Delimiter: "→"}, inUTF16(binary.LittleEndian, "\ufeffé→è\r\n"), []string{"é=è"}, nil},
		"no delimiter":    {TextOptions{Delimiter: "\t"}, "k v\nk\tv\n", []string{"k=v"}, []string{`line 1: no "\t" ends the key`}},
		"CR for ends":     {TextOptions{Delimiter: ":"}, "k:1\rk:2\r", nil, []string{"line 1: lines end in a lone carriage return"}},
		"nulls":           {TextOptions{Delimiter: ":", EmptyAsNull: true}, "k:\n:v\n", []string{"k=<null>", "<null>=v"}, nil},
		"null value":      {TextOptions{EmptyAsNull: true}, "\nv\n", []string{"<null>=<null>", "<null>=v"}, nil},
		"later not text":  {TextOptions{}, "a\ncaf\xe9\nb\x00\nc\n", []string{"<null>=a", "<null>=c"}, []string{"line 2: not UTF-8", "line 3: not UTF-8, or has a zero byte"}},
		"binary":          {TextOptions{Binary: true}, "\xff\xfe\x00\r\n\n\r", []string{"<null>=\xff\xfe\x00\r", "<null>=", "<null>=\r"}, nil},
		"binary keys":     {TextOptions{Binary: true, Delimiter: "\x00"}, utf8Mark + "\x00\xff\n", []string{utf8Mark + "=\xff"}, nil},
	} {
		reader := NewReader(strings.NewReader(test.input), Text)
		reader.Text = test.options
		messages, refused := readAll(t, reader)
		var got []string
		for _, m := range messages {
			got = append(got, spell(m.Key)+"="+spell(m.Value))
		}
		if !slices.Equal(got, test.want) || !slices.EqualFunc(refused, test.refused, strings.HasPrefix) {
			t.Errorf("%s: got %q and %q, want %q and %q", name, got, refused, test.want, test.refused)
		}
	}
}

func TestInputThatIsNotTextIsRefusedWhole(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := fmt.Fprintln(packer, `{"key":"k"}`)
	if err := errors.Join(err, packer.Close()); err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string]string{
		packed.String():                        "unpack",
		"\xff\xfe\x00\x00a\x00\x00\x00":        "UTF-32",
		"\x00\x00\xfe\xff\x00\x00\x00a":        "UTF-32",
		inUTF16(binary.LittleEndian, `{"key"`): "UTF-16LE",
		inUTF16(binary.BigEndian, "one"):       "UTF-16BE",
		"caf\xe9":                              "CP1252",
		"\xef\xbb":                             "not UTF-8",
	} {
		for _, format := range []Format{Text, JSON, Kcat} {
			reader := NewReader(strings.NewReader(input+"\n{}\n"), format)
			for range 2 {
				_, err := reader.Read()
				if !errors.Is(err, ErrEncoding) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "--binary") != (format == Text) {
					t.Errorf("%q as %s gave %v, want only an error that names %s", input, format, err, want)
				}
			}
		}
	}
}

func TestDelimiterIsSpelledAsForKcat(t *testing.T) {
	for text, want := range map[string]Delimiter{
		":": ":", `\t`: "\t", "\t": "\t", `\x1f|\xFF`: "\x1f|\xff", `\`: `\`, `"\|`: `"\|`, "": "", `\n`: "", `\x0d`: "",
	} {
		var got Delimiter
		if err := got.Set(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestAKeyReadsBackUnchangedExactlyWhenItFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.OneOf(anyBytes, rapid.SliceOf(rapid.SampledFrom([]byte("a: ")))).Draw(t, "key")
		delimiter := rapid.SampledFrom([]Delimiter{":", "::", " "}).Draw(t, "delimiter")
		reader := NewReader(bytes.NewReader(append(delimiter.AppendKey(nil, key), "v\n"...)), Text)
		reader.Text.Delimiter = delimiter
		message, err := reader.Read()
		if unchanged := err == nil && reflect.DeepEqual(message.Key, key); unchanged != delimiter.FitsKey(key) {
			t.Fatalf("unchanged is %v, but FitsKey says %v", unchanged, delimiter.FitsKey(key))
		}
	})
}
