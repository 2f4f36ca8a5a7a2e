package recordio

import (
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode/utf16"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const utf16LEMark, utf16BEMark = "\xff\xfe", "\xfe\xff"

// transcript lists each value and each line's error, and returns the error that ended the input.
func transcript(input io.Reader, format Format) (lines []string, end error) {
	reader := NewReader(input, format)
	for {
		message, err := reader.Read()
		switch _, ofLine := errors.AsType[*LineError](err); {
		case ofLine:
			lines = append(lines, err.Error())
		case err != nil:
			return lines, err
		case message.Value == nil:
			lines = append(lines, "<null>")
		default:
			lines = append(lines, string(message.Value))
		}
	}
}

// readAll returns the records and the errors of lines, and fails on any other error.
func readAll(t *testing.T, reader *Reader) (messages []*kafka.Message, refused []string) {
	t.Helper()
	for {
		message, err := reader.Read()
		switch _, ofLine := errors.AsType[*LineError](err); {
		case ofLine:
			refused = append(refused, err.Error())
		case errors.Is(err, io.EOF):
			return messages, refused
		case err != nil:
			t.Fatal(err)
		default:
			messages = append(messages, message)
		}
	}
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestLines(t *testing.T) {
	const loneCR = `lines end in a lone carriage return; convert them with tr '\r' '\n', or add a line feed if this is one value`
	const inSeconds = `timestamp 1798156800 looks like seconds, and as milliseconds is in 1970; write 1798156800000, or add "stamp":null if 1970 is meant`
	for name, test := range map[string]struct {
		format Format
		input  string
		want   []string
	}{
		"nothing":               {Text, "", nil},
		"only a mark":           {Text, utf8Mark, nil},
		"empty lines":           {Text, "\n\r\n", []string{"", ""}},
		"no last line end":      {Text, "a\nb", []string{"a", "b"}},
		"mark and CRLF":         {Text, utf8Mark + "a\r\n" + utf8Mark + "b\r\r\n", []string{"a", utf8Mark + "b\r"}},
		"control characters":    {Text, "\x1b[0m \x01\r\t \n", []string{"\x1b[0m \x01\r\t "}},
		"CR for line ends":      {Text, "a\rb\r", []string{"line 1: " + loneCR}},
		"CR after LF lines":     {Text, "a\rb\nc\rd", []string{"a\rb", "line 2: " + loneCR}},
		"CR in UTF-16":          {Text, inUTF16(binary.LittleEndian, "\ufeffa\rb"), []string{"line 1: " + loneCR}},
		"stamp of another line": {JSON, `{"stamp":null}` + "\n" + `{"timestamp":1798156800}`, []string{"<null>", "line 2: " + inSeconds}},
		"not ASCII at once":     {Text, "é\nè", []string{"é", "è"}},
		"UTF-16LE":              {Text, inUTF16(binary.LittleEndian, "\ufeffé😀\u010a\r\n\ufffd"), []string{"é😀\u010a", "\ufffd"}},
		"UTF-16BE":              {JSON, inUTF16(binary.BigEndian, "\ufeff{\"value\":\"😀\"}\r\n"), []string{"😀"}},
		"blank JSON lines":      {JSON, "\n \t\r\n{}\n7\n" + utf8Mark + `{"value":""}`, []string{"<null>", "line 4: not a JSON object", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, input := range []io.Reader{strings.NewReader(test.input), iotest.OneByteReader(strings.NewReader(test.input))} {
				if got, end := transcript(input, test.format); !slices.Equal(got, test.want) || !errors.Is(end, io.EOF) {
					t.Errorf("got %q and %v, want %q", got, end, test.want)
				}
			}
		})
	}
}

func TestLineIsReturnedBeforeMoreInputArrives(t *testing.T) {
	for _, line := range []string{"\n", "a\n", "é\n", utf16LEMark + "\n\x00", utf16BEMark + "\x00a\x00\n\x00b"} {
		// A Read that waited would leave the bubble deadlocked, which fails the test.
		synctest.Test(t, func(t *testing.T) {
			input, feed := io.Pipe()
			go func() { _, _ = io.WriteString(feed, line) }()
			if _, err := NewReader(input, Text).Read(); err != nil {
				t.Errorf("%q: %v", line, err)
			}
		})
	}
}

func TestIOErrorIsFinalAndCutsNoRecord(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, start := range []string{"whole\nhal", inUTF16(binary.LittleEndian, "\ufeffwhole\nhal")} {
		got, end := transcript(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken)), Text)
		if !slices.Equal(got, []string{"whole"}) || !errors.Is(end, broken) {
			t.Errorf("got %q and %v, want the whole line and then the I/O error", got, end)
		}
	}
}

func TestLineLimitIsExact(t *testing.T) {
	longest := strings.Repeat("x", MaxLineBytes)
	got, _ := transcript(strings.NewReader(longest+"\r\n"+longest+"x\nnext\n"+longest+"x"), Text)
	want := []string{longest, "line 2: " + ErrLineTooLong.Error(), "next", "line 4: " + ErrLineTooLong.Error()}
	if !slices.Equal(got, want) {
		t.Errorf("got %.50q, want %.50q", got, want)
	}
}

func TestCarriageReturnsAreNamedInALineOverTheLimit(t *testing.T) {
	_, err := NewReader(strings.NewReader(strings.Repeat("line\r", MaxLineBytes/4)), Text).Read()
	if !errors.Is(err, ErrLineTooLong) || !errors.Is(err, errCarriageReturns) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsDoubtfulIsReadWithOneWarning(t *testing.T) {
	const stamped = `{"timestamp":1798156800,"stamp":null}` + "\n"
	for name, test := range map[string]struct {
		format Format
		input  string
		want   Warning
	}{
		"CR":                    {Text, "a\nb\rc\nd\re\n", warnCarriageReturn},
		"UTF-16 lone surrogate": {Text, utf16LEMark + "a\x00\n\x00\x3d\xd8\n\x00", warnReplacement},
		"UTF-16 odd length":     {Text, utf16LEMark + "a\x00\n\x00b", warnReplacement},
		"bytes through jq":      {Kcat, "\n{\"payload\":\"\ufffd\"}", warnReplacement},
		"seconds with a stamp":  {JSON, "{}\r\r\n" + stamped + stamped, warnSeconds},
	} {
		var got []Warning
		reader := NewReader(strings.NewReader(test.input), test.format)
		reader.Warn = func(line int64, warning Warning) {
			got = append(got, warning)
			if line != 2 {
				t.Errorf("%s: a warning for line %d", name, line)
			}
		}
		if _, refused := readAll(t, reader); refused != nil || !slices.Equal(got, []Warning{test.want}) {
			t.Errorf("%s: got %q and %q", name, got, refused)
		}
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestHugeLineIsRefusedEarlyInBoundedMemory(t *testing.T) {
	huge := &io.LimitedReader{R: zeros{}, N: 16 * MaxLineBytes}
	reader := NewReader(io.MultiReader(huge, strings.NewReader("\nnext\n")), Text)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if _, err := reader.Read(); !errors.Is(err, ErrLineTooLong) || huge.N < 14*MaxLineBytes {
		t.Fatalf("got %v with %d bytes unread, want a refusal just past the limit", err, huge.N)
	}
	message, err := reader.Read()
	if err != nil || string(message.Value) != "next" || reader.Line() != 2 {
		t.Fatalf("got %v and %v at line %d, want the second line", message, err, reader.Line())
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8*MaxLineBytes {
		t.Errorf("allocated %d bytes in all", allocated)
	}
}

func TestJSONFields(t *testing.T) {
	routed := kafka.TopicPartition{Partition: kafka.PartitionAny}
	for line, want := range map[string]kafka.Message{
		`{"topic":"orders","partition":2,"timestamp":1798156800000,"stamp":"x","cluster":"a","offset":12,"late":{}}`: {
			TopicPartition: kafka.TopicPartition{Topic: new("orders"), Partition: 2}, Timestamp: time.UnixMilli(1798156800000),
		},
		`{"topic":null,"partition":-1,"key":null,"value":null,"headers":null,"timestamp":-1}`: {TopicPartition: routed},

		`{"partition":2.0,"timestamp":"1798156800000"}`: {TopicPartition: kafka.TopicPartition{Partition: 2}, Timestamp: time.UnixMilli(1798156800000)},

		`{"timestamp":1798156800,"stamp":null}`: {TopicPartition: routed, Timestamp: time.UnixMilli(1798156800)},
		`{"timestamp":99999999}`:                {TopicPartition: routed, Timestamp: time.UnixMilli(99999999)},
		`{"timestamp":10000000000}`:             {TopicPartition: routed, Timestamp: time.UnixMilli(10000000000)},

		`{"key":"","value_base64":""}`:                      {TopicPartition: routed, Key: []byte{}, Value: []byte{}},
		`{"key_base64":"/w","key":null,"value":"\u0000\n"}`: {TopicPartition: routed, Key: []byte{0xff}, Value: []byte("\x00\n")},
		`{"\u006bey":"\ud83d\ude00","value":1.50e3}`:        {TopicPartition: routed, Key: []byte("😀"), Value: []byte("1.50e3")},
		` { "key": 7, "value": {"b": [1, "\u00e9"]} } `:     {TopicPartition: routed, Key: []byte("7"), Value: []byte(`{"b": [1, "\u00e9"]}`)},
		`{"headers":[{"key":"h"},{"key":"h","value":""},{"key_base64":"/w==","value_base64":"/g=="}]}`: {
			TopicPartition: routed, Headers: []kafka.Header{{Key: "h"}, {Key: "h", Value: []byte{}}, {Key: "\xff", Value: []byte{0xfe}}},
		},
	} {
		got, err := NewReader(strings.NewReader(line), JSON).Read()
		if err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s\ngot  %#v, %v\nwant %#v", line, got, err, want)
		}
	}
}

func TestBadJSONLineIsNamedAndTheNextIsRead(t *testing.T) {
	for line, want := range map[string]string{
		`{"user":"ann"}`:                      `unknown field "user"; ` + textAdvice,
		`{"Value":"v"}`:                       `unknown field "Value"`,
		`{"\u001b[2J":1}`:                     `unknown field "\x1b[2J"`,
		`hello`:                               "invalid JSON at byte 1",
		`["v"]`:                               "not a JSON object",
		`[`:                                   "jq -c '.[]'",
		`{`:                                   "goes on past its line",
		"{}\r{}":                              "lone carriage return",
		`{"timestamp":1798156800.25}`:         "in milliseconds since 1970",
		`{"timestamp":"100000000"}`:           "looks like seconds",
		`{"timestamp":9999999999.0}`:          "looks like seconds",
		`{"timestamp":1.0e12}`:                "must be a whole number",
		`null`:                                "not a JSON object",
		`{"value":"v"`:                        "unexpected EOF",
		`{"value":"v",}`:                      "invalid JSON",
		`{"value":"v"} {}`:                    "one object per line",
		`{"value":"v"}]`:                      "one object per line",
		`{"value":"v","value":"w"}`:           "duplicate",
		`{"value":"v","value_base64":"dg=="}`: "both value and value_base64",
		"{\"value\":\"caf\xe9\"}":             "invalid UTF-8",
		`{"value":"\ud83d and more"}`:         "surrogate",
		`{"value":["\udc00 alone"]}`:          "surrogate",
		`{"key_base64":"a*=="}`:               "key_base64: illegal base64",
		`{"key_base64":1234}`:                 "key_base64: not a string",
		`{"topic":""}`:                        "topic must be",
		`{"topic":7}`:                         "topic must be",
		`{"partition":"one"}`:                 "partition must be",
		`{"partition":-2}`:                    "partition must be",
		`{"partition":4294967296}`:            "partition must be",
		`{"timestamp":1.5}`:                   "milliseconds",
		`{"timestamp":1798156800000000}`:      "milliseconds",
		`{"headers":{"h":"v"}}`:               "headers must be an array",
		`{"headers":[`:                        "unexpected EOF",
		`{"headers":[{"value":"v"}]}`:         "header 1: no key",
		`{"headers":[{"key":"h","x":1}]}`:     `header 1: unknown field "x"`,

		`{"value":` + strings.Repeat("[", 20_000):                    "depth",
		`{"headers":[` + strings.Repeat(`{"key":""},`, maxHeaders+1): "more than 100000 headers",
	} {
		got, _ := transcript(strings.NewReader(line+"\n"+`{"value":"next"}`), JSON)
		if len(got) != 2 || !strings.HasPrefix(got[0], "line 1: ") || !strings.Contains(got[0], want) || got[1] != "next" {
			t.Errorf("%.60s gave %.200q, want an error with %q and then the next record", line, got, want)
		}
	}
}
