// Package counter is the stored form of the sequencer, for the sequencer itself and for the tools that check it.
package counter

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const format = 1

// key holds a Counter, as JSON.
var key = []byte("counter")

// A Counter is zero in a store that has never given out a stamp.
type Counter struct {
	Producer stamp.ID `json:"producer"`
	Epoch    uint64   `json:"epoch"`
}

// Options say where the counter's store is in a writer's directory.
func Options(dir string) disk.Options {
	return disk.Options{Dir: filepath.Join(dir, "sequencer"), Format: format}
}

func read(store *disk.Store) (c Counter, err error) {
	text, err := store.Get(key)
	if text != nil && (json.Unmarshal(text, &c) != nil || c.Epoch == 0) {
		return c, fmt.Errorf("%w: the counter cannot be read", disk.ErrDamaged)
	}
	return c, err
}

// Peek returns the Counter of a directory that no writer has open, and changes nothing in it.
func Peek(dir string) (Counter, error) {
	opts := Options(dir)
	opts.ReadOnly = true
	store, err := disk.Open(opts)
	if err != nil {
		return Counter{}, err
	}
	c, err := read(store)
	return c, errors.Join(err, store.Close())
}

// Raise syncs the next epoch, and returns it. A new counter takes the producer id that is given.
func Raise(store *disk.Store, producer stamp.ID) (Counter, error) {
	c, err := read(store)
	if err != nil {
		return c, err
	}
	if c.Epoch == 0 {
		c.Producer = producer
	}
	c.Epoch++
	text, err := json.Marshal(c)
	if err != nil {
		return c, err
	}
	return c, store.Commit(func(b disk.Batch) { b.Set(key, text) })
}
