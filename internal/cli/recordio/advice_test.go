package recordio

import (
	"strings"
	"testing"
)

func TestAdviceNeverMakesAnEnvelopeTheValue(t *testing.T) {
	for _, test := range []struct {
		format      Format
		input, want string
	}{
		{JSON, `{"topic":"t","offset":0,"tstype":"create","ts":1,"broker":0,"key":null,"payload":"v"}`, kcatAdvice},
		{JSON, `{"headers":["h","v"],"key":"` + "\xff" + `","payload":"v","ts":1}`, kcatAdvice},
		{JSON, `{"offset":3,"timestampType":"CREATE_TIME","key":"k","value":"v"}`, envelopeAdvice},
		{JSON, `{"Partition":0,"Offset":3,"Value":"v"}`, envelopeAdvice},
		{JSON, `{"key":"k","message":"v","timestamp":1}`, envelopeAdvice},
		{JSON, `{"records":[{"key":"k","value":"v"}]}`, proxyAdvice},
		{JSON, `{"records":3,"table":"orders"}`, textAdvice},
		{JSON, `{"message":"started","timestamp":1}`, textAdvice},
		{Kcat, `{"key":"k","value":"v"}`, envelopeAdvice},
		{Kcat, `{"ts":1,"key":"k","payload":"v","note":1}`, ""},
		{JSON, `{"key":"k","value":"v"`, ""},
		{JSON, `{"key":"k","headers":["h","v"]}`, ""},
		{JSON, "[\n {\n  \"key\": \"k\",\n  \"value\": \"v\"\n }\n]", ""},
		{JSON, `{"sensor":"s1","value":20.5}`, textAdvice},
		{JSON, `hello`, textAdvice},
	} {
		messages, refused := readAll(t, NewReader(strings.NewReader(test.input), test.format))
		for _, advice := range []string{textAdvice, kcatAdvice, envelopeAdvice, proxyAdvice} {
			if messages != nil || refused == nil || strings.Contains(strings.Join(refused, "\n"), advice) != (advice == test.want) {
				t.Errorf("%q as %s gave %v and %q, want the advice %q", test.input, test.format, messages, refused, test.want)
			}
		}
	}
}
