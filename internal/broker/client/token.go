package client

import (
	"context"
	"errors"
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

type tokenTaker interface {
	SetOAuthBearerToken(kafka.OAuthBearerToken) error
	SetOAuthBearerTokenFailure(why string) error
}

// A tokenState is the outcome of the last request for a token.
type tokenState struct {
	err error
	// held is the token that librdkafka has, which after a failure is an earlier one.
	held kafka.OAuthBearerToken
}

func (h *handle) refreshToken() {
	defer h.askedForToken()
	token, err := h.fetchToken()
	if err == nil {
		err = h.setToken(token)
	}
	if err == nil {
		h.token.Store(&tokenState{held: token})
		return
	}
	failure := kafka.NewError(kafka.ErrAuthentication, h.redact("no OAUTHBEARER token could be had: "+err.Error()), false)
	// librdkafka asks again in ten seconds.
	if h.call(func() error { return h.tokens.SetOAuthBearerTokenFailure(failure.Error()) }) != nil {
		return
	}
	last := h.token.Load()
	h.token.Store(&tokenState{err: failure, held: last.held})
	if last.err == nil && time.Now().Before(last.held.Expiration) {
		h.target.Log.Warn("cannot refresh the token; the last one serves until it expires", "expires", last.held.Expiration, "error", failure)
	}
}

func (h *handle) fetchToken() (kafka.OAuthBearerToken, error) {
	source := h.target.Config.Token
	if source == nil {
		return kafka.OAuthBearerToken{}, errors.New("the cluster's configuration has no Token")
	}
	ctx, cancel := context.WithTimeout(h.ctx, tokenTimeout)
	defer cancel()
	token, err := source(ctx)
	token.TokenValue = strings.TrimSpace(token.TokenValue) // One read from a file ends in a newline.
	if token.Extensions == nil {
		token.Extensions = extensions(h.props["sasl.oauthbearer.extensions"])
	}
	return token, err
}

func (h *handle) setToken(token kafka.OAuthBearerToken) error {
	err := h.call(func() error { return h.tokens.SetOAuthBearerToken(token) })
	if err != nil && strings.Contains(err.Error(), "values must only consist of") { // which goes on to quote the token
		return errors.New("the token or one of its extensions has a character that is not printable ASCII")
	}
	return err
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
