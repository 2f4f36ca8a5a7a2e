package main

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
)

// fieldsOfType returns the path and the JSON type of each value within a document.
func fieldsOfType(t *testing.T, path string, document reflect.Type) (lines []string) {
	add := func(path string, member reflect.Type, optional bool) {
		line := path + " " + jsonType(t, member)
		if optional {
			line += ", may be absent"
		}
		lines = append(append(lines, line), fieldsOfType(t, path, member)...)
	}
	switch kind := document.Kind(); {
	case kind == reflect.Pointer:
		return fieldsOfType(t, path, document.Elem())
	case marshals[encoding.TextMarshaler](document):
	case kind == reflect.Slice, kind == reflect.Array:
		add(path+"[]", document.Elem(), false)
	case kind == reflect.Map && document.Key() == reflect.TypeFor[cluster.Name]():
		add(path+".<cluster>", document.Elem(), false)
	case kind == reflect.Map:
		add(path+".<name>", document.Elem(), false)
	case kind == reflect.Struct:
		for field := range document.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case name == "" && field.Anonymous:
				lines = append(lines, fieldsOfType(t, path, field.Type)...)
			case name == "-" || !field.IsExported():
			case name == "" || strings.Contains(options, "string"):
				t.Errorf("%s: %s needs a JSON name, and its own type", path, field.Name)
			default:
				add(path+"."+name, field.Type, strings.Contains(options, "omit"))
			}
		}
	}
	return lines
}

func marshals[M any](value reflect.Type) bool { return value.Implements(reflect.TypeFor[M]()) }

func jsonType(t *testing.T, value reflect.Type) string {
	switch zero, kind := reflect.Zero(value), value.Kind(); {
	case kind == reflect.Pointer:
		return jsonType(t, value.Elem()) + " or null"
	case value == reflect.TypeFor[time.Time]():
		return "time"
	case value == reflect.TypeFor[partition]():
		return "integer or null"
	case value == reflect.TypeFor[recordLine]():
		return "record"
	case marshals[json.Marshaler](value):
	case kind == reflect.String, marshals[encoding.TextMarshaler](value):
		return "string"
	case kind == reflect.Bool:
		return "boolean"
	case zero.CanInt(), zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "number"
	case kind == reflect.Slice, kind == reflect.Array:
		return "array"
	case kind == reflect.Struct, kind == reflect.Map:
		return "object"
	}
	t.Errorf("the JSON type of %v is not known", value)
	return ""
}

// fieldsOfSample is fieldsOfType for a decoded document.
func fieldsOfSample(path string, document any) (lines []string) {
	add := func(path string, member any) {
		kind := map[reflect.Kind]string{
			reflect.Invalid: "null", reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number", reflect.Slice: "array", reflect.Map: "object",
		}[reflect.ValueOf(member).Kind()]
		lines = append(append(lines, path+" "+kind), fieldsOfSample(path, member)...)
	}
	switch document := document.(type) {
	case map[string]any:
		for name, member := range document {
			add(path+"."+name, member)
		}
	case []any:
		for _, member := range document {
			add(path+"[]", member)
		}
	}
	return lines
}
