package dialect

import (
	"errors"
	"regexp"
	"strings"
)

const (
	jaasConfig   = "sasl.jaas.config"
	iamMechanism = "AWS_MSK_IAM"
)

var (
	jaasModule = regexp.MustCompile(`^\s*([\w.$]+)\s+(?i:required|requisite|sufficient|optional)\b`)
	jaasOption = regexp.MustCompile(`^\s*([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s"';]+))`)
	jaasEscape = regexp.MustCompile(`\\.`)
)

// parseJAAS reads the one login module that a client may have. Its errors quote nothing.
func parseJAAS(text string) (module string, options Properties, err error) {
	head := jaasModule.FindStringSubmatch(text)
	if head == nil {
		return "", nil, errors.New(`it must begin with a login module's class and "required", with no quotes around the whole`)
	}
	options, text = Properties{}, text[len(head[0]):]
	for option := jaasOption.FindStringSubmatch(text); option != nil; option = jaasOption.FindStringSubmatch(text) {
		options[option[1]] = jaasEscape.ReplaceAllStringFunc(option[2]+option[3], unescapeJAAS) + option[4]
		text = text[len(option[0]):]
	}
	switch rest := strings.TrimSpace(text); {
	case rest == ";":
		return head[1], options, nil
	case rest == "":
		return "", nil, errors.New("it must end in a semicolon; if it goes on below, end each line before the last with a backslash")
	case rest[0] == ';':
		return "", nil, errors.New("nothing may follow its semicolon")
	default:
		return "", nil, errors.New(`each option must be name="value", in straight quotes`)
	}
}

func unescapeJAAS(escape string) string {
	if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return escape[1:]
}

func (t *Translation) login() {
	p := t.Properties
	if text := p.take(jaasConfig); text != "" {
		if module, options, err := parseJAAS(text); err != nil {
			t.wrong.Addf("%s: %w", jaasConfig, err)
		} else {
			t.loginModule(module[strings.LastIndex(module, ".")+1:], options)
		}
	}
	t.oauthHandler()
}

func (t *Translation) loginModule(module string, options Properties) {
	p := t.Properties
	switch module {
	case "PlainLoginModule":
		p.setDefault("sasl.mechanism", "PLAIN")
		fallthrough
	case "ScramLoginModule":
		if strings.EqualFold(options.take("tokenauth"), "true") {
			t.wrong.Addf("%s: librdkafka cannot log in with a delegation token; use a SCRAM user's name and password", jaasConfig)
		}
		p.setDefault("sasl.username", options.take("username"))
		p.setDefault("sasl.password", options.take("password"))
	case "OAuthBearerLoginModule":
		t.oauthModule(options)
	case "IAMLoginModule":
		p["sasl.mechanism"] = iamMechanism
		return
	case "Krb5LoginModule":
		t.wrong.Addf("%s: for Kerberos, give sasl.kerberos.principal and sasl.kerberos.keytab instead, and build with -tags dynamic against a librdkafka that has GSSAPI", jaasConfig)
		return
	default:
		t.wrong.Addf("%s: %s is Java code, which cannot run here; remove it, and use sasl.mechanism PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER", jaasConfig, module)
		return
	}
	if len(options) > 0 {
		// A stray quote in a password makes its second half look like an option, so they are not named.
		t.notef("%s: skipped %d of its options, which librdkafka has no use for", jaasConfig, len(options))
	}
}
