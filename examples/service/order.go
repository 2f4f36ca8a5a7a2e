package main

import (
	"encoding/json"
	"errors"
	"fmt"
)

var errBadOrder = errors.New("not an order")

// An order is the body of a request, and the value of a record.
type order struct {
	// ID is chosen by the client, which keeps it when it tries again.
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Cents    int64  `json:"cents"`
}

func parseOrder(text []byte) (order, error) {
	var o order
	if err := json.Unmarshal(text, &o); err != nil {
		return o, fmt.Errorf("%w: %w", errBadOrder, err)
	}
	if o.ID == "" || o.Customer == "" || o.Cents <= 0 {
		return o, fmt.Errorf("%w: it needs an id, a customer, and cents above 0", errBadOrder)
	}
	return o, nil
}
