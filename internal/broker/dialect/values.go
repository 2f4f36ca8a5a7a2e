package dialect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// respelt has the values that mean the same as another, or that only Java takes.
var respelt = map[string]map[string]string{
	"acks":                                  {"-1": "all"},
	"ssl.endpoint.identification.algorithm": {"": "none", `""`: "none"},
	"socket.send.buffer.bytes":              {"-1": "0"},
	"socket.receive.buffer.bytes":           {"-1": "0"},
	"connections.max.idle.ms":               {"-1": "0"},
	"batch.size":                            {"0": "1"},
	"fetch.min.bytes":                       {"0": "1"},
	"client.dns.lookup":                     {"default": "use_all_dns_ips"},
}

var fraction = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)$`)

func valueText(value any) string {
	switch value := value.(type) {
	case []string:
		return strings.Join(value, ",")
	case float64: // as JSON gives any number; Sprint would write a million as 1e+06
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return fmt.Sprint(value)
	}
}

// usualValue returns the one form of a value. Names, paths and secrets stay as they are.
func usualValue(key, value string) string {
	word := strings.ToLower(strings.TrimSpace(value))
	switch {
	case key == "bootstrap.servers": // librdkafka splits it only at commas.
		return strings.Join(list(value), ",")
	case key == "sasl.mechanism":
		return strings.ToUpper(word)
	case key == "partitioner", slices.Contains(choices, key), slices.Contains(fractions, key):
		value = word
	case slices.Contains(booleans, key):
		if is, err := strconv.ParseBool(word); err == nil {
			value = strconv.FormatBool(is)
		}
	case slices.Contains(integers, key):
		value = word
		if n, err := strconv.Atoi(word); err == nil { // librdkafka would read 010 as 8.
			value = strconv.Itoa(n)
		}
	}
	if other, ok := respelt[key][value]; ok {
		return other
	}
	return value
}

// numbers refuses what librdkafka would read only in part: it stops at the first character that is no digit, and keeps
// the low 32 bits.
func (t *Translation) numbers() {
	p := t.Properties
	for _, key := range p.Keys() {
		switch _, err := strconv.ParseInt(p[key], 10, 32); {
		case key == "acks" && p[key] == "all":
		case slices.Contains(integers, key) && err != nil:
			t.wrong.Addf("%s must be a whole number below 2147483648, in digits alone: no unit, separator, quotes or comment", key)
			delete(p, key)
		case slices.Contains(fractions, key) && !fraction.MatchString(p[key]):
			t.wrong.Addf("%s must be a number such as 5 or 0.5: no unit, comma, quotes or comment", key)
			delete(p, key)
		}
	}
}
