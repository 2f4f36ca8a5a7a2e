// Package formats has only tests. They open what each release has stored, from testdata/format1 and its successors,
// and compare it with literals. Neither those files nor the literals may ever change: see docs/formats.md.
package formats
