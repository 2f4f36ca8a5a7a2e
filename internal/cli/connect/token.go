package connect

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
)

const (
	maxTokenBytes = 64 << 10
	// opaqueLifetime is assumed of a token that does not say when it expires.
	opaqueLifetime = 5 * time.Minute
)

// bearerToken is the b64token of RFC 6750.
var bearerToken = regexp.MustCompile(`^[\w.~+/-]+=*$`)

// tokenSource runs a shell command for each token. Any of the command, its output and its stderr may hold a
// secret, so errors quote none of them.
func tokenSource(command string, name cluster.Name) func(context.Context) (kafka.OAuthBearerToken, error) {
	return func(ctx context.Context) (kafka.OAuthBearerToken, error) {
		var output tokenBuffer
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
		cmd.Env = append(os.Environ(), "DUALCTL_TOKEN_CLUSTER="+name.String())
		cmd.Stdout, cmd.WaitDelay = &output, time.Second
		// In a group of its own, whatever the shell has started can be ended with it.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if err := cmd.Run(); err != nil {
			return kafka.OAuthBearerToken{}, fmt.Errorf("--token-command: %w; run it in a shell to see why", err)
		}
		return parseToken(strings.TrimSpace(string(output)), time.Now())
	}
}

type tokenBuffer []byte

func (b *tokenBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxTokenBytes {
		return 0, fmt.Errorf("it printed more than %d KiB", maxTokenBytes>>10)
	}
	*b = append(*b, p...)
	return len(p), nil
}

func parseToken(text string, now time.Time) (kafka.OAuthBearerToken, error) {
	if !bearerToken.MatchString(text) {
		return kafka.OAuthBearerToken{}, errors.New("--token-command must print one token and nothing else")
	}
	var claims struct {
		Subject string  `json:"sub"`
		Expires float64 `json:"exp"`
	}
	if parts := strings.Split(text, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &claims) // What is not a JWT is an opaque token.
	}
	token := kafka.OAuthBearerToken{TokenValue: text, Principal: cmp.Or(claims.Subject, "dualctl"), Expiration: now.Add(opaqueLifetime)}
	if claims.Expires > 0 {
		token.Expiration = time.Unix(int64(claims.Expires), 0)
	}
	if !token.Expiration.After(now) {
		return kafka.OAuthBearerToken{}, fmt.Errorf("--token-command printed a token that expired at %s", token.Expiration.UTC().Format(time.RFC3339))
	}
	return token, nil
}
