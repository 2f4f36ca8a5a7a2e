package main

// ballast makes the collector wait until the heap has grown by its size too. The binding makes about a kilobyte of
// garbage for each record, and a heap of a few megabytes would be collected hundreds of times a second. Go has no
// setting for a least heap; these pages are never touched, so they take no memory themselves.
var ballast []byte //nolint:unused // It works by being reachable.

func collectLessOften() { ballast = make([]byte, 24<<20) }
