package recordio

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestKcatFields(t *testing.T) {
	routed := kafka.TopicPartition{Partition: kafka.PartitionAny}
	for line, want := range map[string]kafka.Message{
		`{"topic":"t","partition":2,"offset":7,"tstype":"logappend","ts":1798156800000,"broker":1,"key":"k","payload":null}`: {
			TopicPartition: kafka.TopicPartition{Topic: new("t"), Partition: 2}, Timestamp: time.UnixMilli(1798156800000), Key: []byte("k"),
		},
		`{"ts":-1,"headers":[],"key":null,"payload":""}`: {TopicPartition: routed, Value: []byte{}},
		`{"headers":null,"key":7,"payload":{"a": 1}}`:    {TopicPartition: routed, Key: []byte("7"), Value: []byte(`{"a": 1}`)},

		"{\"key\":\"\xff\",\"payload\":\"\\u0000\xc3\\n\x80\xfeé\\\\\\ud83d\\ude00\"}": {
			TopicPartition: routed, Key: []byte{0xff}, Value: []byte("\x00\xc3\n\x80\xfeé\\😀"),
		},
		"{\"headers\":[\"h\",null,\"h\",\"\",\"\xff\",\"\xfe\"],\"payload\":null}": {
			TopicPartition: routed, Headers: []kafka.Header{{Key: "h"}, {Key: "h", Value: []byte{}}, {Key: "\xff", Value: []byte{0xfe}}},
		},
		`{"headers":{"h":"v","n":null},"payload":null}`: {TopicPartition: routed, Headers: []kafka.Header{{Key: "h", Value: []byte("v")}, {Key: "n"}}},
	} {
		got, err := NewReader(strings.NewReader(line), Kcat).Read()
		if err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%q\ngot  %#v, %v\nwant %#v", line, got, err, want)
		}
	}
}

func TestBadKcatLineIsNamedAndTheNextIsRead(t *testing.T) {
	for line, want := range map[string]string{
		`{"key":"k"}`:                              `no "payload"`,
		`{"payload":null,"payload_error":"no"}`:    "without -s",
		`{"payload":{"a":1},"value_schema_id":4}`:  "without -s",
		`{"payload":"a","payload":"b"}`:            "duplicate",
		`{"payload":"\ud83d"}`:                     "surrogate",
		`{"payload":"v`:                            "unexpected EOF",
		`{"payload":"v","ts":1798156800}`:          `write 1798156800000, or drop "ts"`,
		`{"payload":"v","stamp":null}`:             `unknown field "stamp"`,
		`{"payload":"v","headers":["h"]}`:          "names and values in turn",
		`{"payload":"v","headers":[{"key":"h"}]}`:  "names and values in turn",
		`{"payload":"v","headers":"h=v"}`:          "names and values in turn",
		`{"payload":"v","headers":["h",`:           "unexpected EOF",
		`{"payload":"a"}` + "\r" + `{"payload":1}`: "lone carriage return",

		`{"headers":[` + strings.Repeat(`"",`, 2*maxHeaders+2): "more than 100000 headers",
	} {
		got, _ := transcript(strings.NewReader(line+"\n"+`{"payload":"next"}`), Kcat)
		if len(got) != 2 || !strings.HasPrefix(got[0], "line 1: ") || !strings.Contains(got[0], want) || got[1] != "next" {
			t.Errorf("%.60s gave %.200q, want an error with %q and then the next record", line, got, want)
		}
	}
}
