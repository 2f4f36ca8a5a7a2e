package console

import (
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/dualkafka/dualkafka/internal/base/secret"
)

const eraseLine = "\r\x1b[K"

// secretSetting catches a secret that was never parsed, as when a mistyped flag is quoted back.
var secretSetting = regexp.MustCompile(`(?i)((?:password|passphrase|secret|\.key\.pem|keystore\.key|user\.info|jaas\.config|oauthbearer\.config)=).*`)

// Messages writes lines for people, above a line of progress if there is a terminal. It is safe for concurrent use.
type Messages struct {
	out *Output

	mu       sync.Mutex
	secrets  []string
	progress string
}

// NewMessages returns Messages that go to out.
func NewMessages(out *Output) *Messages { return &Messages{out: out} }

// Hide keeps the given texts out of all later messages.
func (m *Messages) Hide(secrets ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.secrets = append(m.secrets, secrets...)
}

// Redact returns text without its secrets, for what is printed by other means.
func (m *Messages) Redact(text string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return secretSetting.ReplaceAllString(secret.Redact(text, m.secrets...), "${1}"+secret.Hidden)
}

// Printf writes exactly one line. A failure to do so has nowhere to be reported.
func (m *Messages) Printf(format string, args ...any) {
	line := Escape(m.Redact(fmt.Sprintf(format, args...))) + "\n"
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.progress != "" {
		line = eraseLine + line + m.progress
	}
	_, _ = io.WriteString(m.out, line)
}

// Progress replaces the line of progress, or with "" removes it. Without a terminal it does nothing.
func (m *Messages) Progress(text string) {
	columns, _, ok := m.out.Terminal()
	text = Cut(Escape(text), columns-1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if ok && text != m.progress {
		m.progress = text
		_, _ = io.WriteString(m.out, eraseLine+text)
	}
}
