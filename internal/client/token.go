package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	tokenTimeout = 30 * time.Second
	// firstTokenWait is how long a new client's first survey waits for its token, before the wait for the cluster begins.
	firstTokenWait = 5 * time.Second
)

var errNoTokenYet = kafka.NewError(kafka.ErrAuthentication, "the OAUTHBEARER token was asked for, and has not come yet", false)

// A tokenState is the outcome of the last request for a token.
type tokenState struct {
	err error
	// held is the token that librdkafka has, which after a failure is an earlier one.
	held kafka.OAuthBearerToken
}

func (h *handle) refreshToken() {
	token, err := kafka.OAuthBearerToken{}, errors.New("the cluster's configuration has no Token")
	if source := h.target.Config.Token; source != nil {
		ctx, cancel := context.WithTimeout(h.ctx, tokenTimeout)
		defer cancel()
		token, err = source(ctx)
	}
	if token.Extensions == nil {
		token.Extensions = extensions(h.props["sasl.oauthbearer.extensions"])
	}
	if h.call(func() error {
		if err == nil {
			err = h.admin.SetOAuthBearerToken(token)
		}
		if err != nil { // librdkafka asks again in ten seconds
			_ = h.admin.SetOAuthBearerTokenFailure(err.Error())
		}
		return nil
	}) != nil {
		return
	}
	last := h.token.Load()
	if err == nil {
		h.token.Store(&tokenState{held: token})
	} else {
		failure := kafka.NewError(kafka.ErrAuthentication, h.redact(fmt.Sprintf("no OAUTHBEARER token could be had: %v", err)), false)
		h.token.Store(&tokenState{err: failure, held: last.held})
		if last.err == nil && time.Now().Before(last.held.Expiration) {
			h.target.Log.Warn("cannot refresh the token; the last one serves until it expires", "expires", last.held.Expiration, "error", failure)
		}
	}
	h.askedForToken()
}

// extensions parses name=value pairs between commas. librdkafka adds them only to the tokens that it fetches itself.
func extensions(list string) map[string]string {
	parsed := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			parsed[strings.TrimSpace(name)] = value
		}
	}
	return parsed
}

// tokenFailure says why the client has no token that is still good, if that is so.
func (h *handle) tokenFailure() error {
	if state := h.token.Load(); time.Now().After(state.held.Expiration) {
		return state.err
	}
	return nil
}
