package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const bankTimeout = 3 * time.Second

// What the bank can say, other than yes.
var (
	errBankDown = errors.New("the bank is down")
	errDeclined = errors.New("the bank has declined the charge")
	errWaived   = errors.New("the charge has been waived")
)

// bankAt is a bank's URL.
type bankAt string

// charge takes an order's money. The bank takes it once for each key, however often it is asked.
func (url bankAt) charge(ctx context.Context, key string, o order) error {
	ctx, cancel := context.WithTimeout(ctx, bankTimeout)
	defer cancel()
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(url)+"/charges", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", errBankDown, err)
	}
	_ = response.Body.Close() // The status says it all.
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return nil
	case status == http.StatusPaymentRequired:
		return errDeclined
	case status == http.StatusGone:
		return errWaived
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", errBankDown, response.Status)
	default:
		return fmt.Errorf("the bank says %s", response.Status)
	}
}

func runBank(ctx context.Context, _ config, listener net.Listener) error {
	return serve(ctx, listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(io.LimitReader(r.Body, maxOrderBytes))
		fmt.Printf("charged %s\n", body)
	}))
}
