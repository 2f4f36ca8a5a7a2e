package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	_ "github.com/mattn/go-sqlite3"

	"github.com/dualkafka/dualkafka/merge"
)

// No table has a key that would catch a repeated record. The checkpoint alone keeps those out.
const schema = `
CREATE TABLE IF NOT EXISTS balances (account TEXT PRIMARY KEY, cents INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS entries  (account TEXT NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS rejects  (value BLOB, reason TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS checkpoints (
	topic TEXT, part INTEGER, checkpoint BLOB NOT NULL, PRIMARY KEY (topic, part)
)`

var errOvertaken = errors.New("another process has moved the checkpoint")

type partition struct {
	topic  string
	number int32
}

type ledger struct {
	db *sql.DB
	// last has the checkpoints that this process loaded or wrote. It needs a lock if Options.Concurrency is raised.
	last map[partition][]byte
}

func openLedger(path string) (*ledger, error) {
	// Each transaction takes the write lock as it begins, and is on disk when it commits.
	db, err := sql.Open("sqlite3", path+"?_txlock=immediate&_synchronous=FULL&_journal_mode=WAL&_busy_timeout=60000")
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec(schema); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return &ledger{db, map[partition][]byte{}}, nil
}

// load is Options.Load.
func (l *ledger) load(_ context.Context, topic string, number int32) (checkpoint []byte, err error) {
	p := partition{topic, number}
	l.last[p], err = stored(l.db.QueryRow, p)
	return l.last[p], err
}

// stored returns nil for a partition without a checkpoint.
func stored(queryRow func(string, ...any) *sql.Row, p partition) (checkpoint []byte, err error) {
	err = queryRow(`SELECT checkpoint FROM checkpoints WHERE topic = ? AND part = ?`, p.topic, p.number).Scan(&checkpoint)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return checkpoint, err
}

// apply is the handler.
func (l *ledger) apply(_ context.Context, batch *merge.Batch) error {
	tx, err := l.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	// The fence. A former owner that was cut off can still be running, with these very records: the first to commit
	// wins. Where transactions do not take turns as SQLite's do, this read needs FOR UPDATE.
	p, next := partition{batch.Topic, batch.Partition}, batch.Checkpoint()
	if current, err := stored(tx.QueryRow, p); err != nil {
		return err
	} else if !bytes.Equal(current, l.last[p]) {
		return fmt.Errorf("topic %s, partition %d: %w", p.topic, p.number, errOvertaken)
	}
	if _, err := tx.Exec(`INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)`, p.topic, p.number, next); err != nil {
		return err
	}

	for _, gap := range batch.Gaps {
		log.Print("missing for now: ", gap)
	}
	for _, record := range batch.Records {
		if err := book(tx, record.Value); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	l.last[p] = next
	return nil
}

// book is the application's own work.
func book(tx *sql.Tx, value []byte) error {
	var account string
	var cents int64
	if _, reason := fmt.Sscanf(string(value)+"\n", "%s %d\n", &account, &cents); reason != nil {
		_, err := tx.Exec(`INSERT INTO rejects VALUES (?, ?)`, value, reason.Error())
		return err
	}
	if _, err := tx.Exec(`INSERT INTO entries VALUES (?, ?)`, account, cents); err != nil {
		return err
	}
	_, err := tx.Exec(`INSERT INTO balances VALUES (?, ?) ON CONFLICT DO UPDATE SET cents = cents + excluded.cents`, account, cents)
	return err
}
