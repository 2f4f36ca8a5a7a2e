package clitest

import (
	"bytes"
	"strings"
	"sync"
)

// A Transcript is what a process has written to one stream so far.
type Transcript struct {
	mu     sync.Mutex
	text   []byte
	starts []int // of each line but the first
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, b := range p {
		if b == '\n' {
			t.starts = append(t.starts, len(t.text)+i+1)
		}
	}
	t.text = append(t.text, p...)
	return len(p), nil
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// Lines returns the complete lines, without their ends.
func (t *Transcript) Lines() []string { return t.LinesFrom(0) }

// LinesFrom is like Lines, but leaves out the first n, which must exist.
func (t *Transcript) LinesFrom(n int) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := t.text
	if n > 0 {
		text = text[t.starts[n-1]:]
	}
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

func (t *Transcript) tail() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Clone(t.text[max(0, len(t.text)-3000):])
}
