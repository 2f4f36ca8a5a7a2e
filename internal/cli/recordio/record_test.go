package recordio

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that runs repeat. The flag -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func example() *Record {
	return &Record{
		Topic: "orders", Key: []byte("k1"), Value: []byte("hello"), Headers: []kafka.Header{{Key: "h", Value: []byte("v")}},
		Timestamp: time.UnixMilli(1798156800000), Stamp: "1:9f2c41d07ab3:7:5be0c6a1d944:1042", Cluster: "a", Offset: 12,
	}
}

func ExampleFormat_Append() {
	out := Text.Append(nil, example())
	out = JSON.Append(out, example())
	out = JSON.Append(out, &Record{Partition: -1, Value: []byte{0xff}, Offset: -1})
	fmt.Printf("%s", out)
	// Output:
	// hello
	// {"topic":"orders","partition":0,"key":"k1","value":"hello","headers":[{"key":"h","value":"v"}],"timestamp":1798156800000,"stamp":"1:9f2c41d07ab3:7:5be0c6a1d944:1042","cluster":"a","offset":12,"late":false,"id":null,"writer_time_us":null}
	// {"topic":null,"partition":null,"key":null,"value_base64":"/w==","headers":[],"timestamp":null,"stamp":null,"cluster":null,"offset":null,"late":false,"id":null,"writer_time_us":null}
}

var anyBytes = rapid.OneOf(
	rapid.SampledFrom([][]byte{nil, {}, []byte("null"), []byte("a\r"), []byte("a\nb"), []byte(utf8Mark), []byte(utf16LEMark), []byte("a\x00b\x00")}),
	rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }),
	rapid.SliceOf(rapid.Byte()),
)

var anyRecord = rapid.Custom(func(t *rapid.T) *Record {
	record := example()
	record.Partition = rapid.Int32Min(kafka.PartitionAny).Draw(t, "partition")
	record.Timestamp = time.UnixMilli(rapid.Int64Range(0, maxTimestampMillis).Draw(t, "timestamp"))
	record.Key, record.Value, record.Headers = anyBytes.Draw(t, "key"), anyBytes.Draw(t, "value"), nil
	for range rapid.IntRange(0, 3).Draw(t, "headers") {
		record.Headers = append(record.Headers, kafka.Header{Key: string(anyBytes.Draw(t, "name")), Value: anyBytes.Draw(t, "header")})
	}
	return record
})

func TestJSONReadsBackUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var file []byte
		var want, got []*kafka.Message
		for _, record := range rapid.SliceOf(anyRecord).Draw(t, "records") {
			line := JSON.Append(nil, record)
			if !json.Valid(line) {
				t.Fatalf("encoding/json refuses %s", line)
			}
			file = append(file, line...)
			want = append(want, &kafka.Message{
				TopicPartition: kafka.TopicPartition{Topic: &record.Topic, Partition: record.Partition},
				Key:            record.Key, Value: record.Value, Headers: record.Headers, Timestamp: record.Timestamp,
			})
		}
		reader := NewReader(bytes.NewReader(file), JSON)
		for {
			message, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, message)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("read back differently:\n%s", file)
		}
	})
}

func TestTextReadsBackUnchangedExactlyWhenItFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := anyBytes.Draw(t, "value")
		message, err := NewReader(bytes.NewReader(Text.Append(nil, &Record{Value: value})), Text).Read()
		if unchanged := err == nil && reflect.DeepEqual(message.Value, value); unchanged != FitsText(value) {
			t.Fatalf("unchanged is %v, but FitsText says %v", unchanged, FitsText(value))
		}
	})
}

func TestAppendDoesNotAllocate(t *testing.T) {
	record, line := example(), make([]byte, 0, 1024)
	if allocations := testing.AllocsPerRun(100, func() { line = JSON.Append(line[:0], record) }); allocations > 0 {
		t.Errorf("%v allocations for a record", allocations)
	}
}

func TestFormatIsSetByName(t *testing.T) {
	var format Format
	if err := format.Set("json"); err != nil || format != JSON {
		t.Errorf("json gave %v and %v", format, err)
	}
	if err := format.Set("yaml"); err == nil {
		t.Error("yaml was accepted")
	}
	if err := format.Set("kcat"); err == nil {
		t.Error("kcat was accepted for output")
	}
	if err := (InputFormat{&format}).Set("kcat"); err != nil || format != Kcat {
		t.Errorf("kcat gave %v and %v", format, err)
	}
}
