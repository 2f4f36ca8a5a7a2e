// Package recordio reads and writes records as lines of text or of JSON.
//
// Its invariant is that input is never silently altered: a line becomes exactly
// the record that it spells, or an error or a warning that names the line.
//
// # Text
//
// A line is a value. An empty line is an empty value, not a null one. Text
// cannot carry headers or every value; see [FitsText]. A last line with a CR
// and no LF is an error: it is what a file with CRs for line ends looks like.
//
// With a [Delimiter], a line is a key, the delimiter and a value. Blank lines
// are then skipped, and any other line without the delimiter is an error.
//
// # JSON
//
// A line is one object, and blank lines are skipped. Every field is optional,
// and null is the same as leaving it out:
//
//	topic         a string
//	partition     a number; -1 or none asks for routing
//	key, value    a string; any other JSON is taken as written
//	key_base64    in place of key, for bytes that are not UTF-8
//	value_base64  in place of value, likewise
//	headers       an array of objects with the four fields above
//	timestamp     milliseconds since 1970; -1 or none asks for the current time
//
// A whole number may also be written as 3.0 or "3". A timestamp of 9 or 10
// digits looks like seconds, and is an error unless the line has the field stamp.
//
// The fields stamp, cluster, offset and late are written, and ignored when
// read. Any other field is an error, as are a repeated field, invalid UTF-8 and
// half a surrogate pair. What is written reads back with the same key, value
// and headers.
//
// # Kcat
//
// A line is the object that kcat -J prints. Its topic, partition, ts, key,
// payload and headers are read, and offset, tstype and broker are ignored. Its
// strings may hold bytes that are not UTF-8.
//
// # All formats
//
// A line is UTF-8 with no zero byte. One that is not is an error, and if it is
// the first, so is the whole input. A leading byte-order mark and a line's LF
// or CRLF are not part of a record, and the last line needs no line end. UTF-16
// with a byte-order mark is read as UTF-8. A line may be [MaxLineBytes] long.
//
// With [TextOptions.Binary], only the LF and the limit apply.
package recordio
