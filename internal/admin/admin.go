// Package admin has what the operator's tools in its folders share.
package admin

import (
	"errors"

	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// ErrOptions is wrapped by the list of all that is wrong with a tool's options.
var ErrOptions = errors.New("invalid options")

// CheckOptions returns that list: the errors found so far, which may be nil, and then the topics' names that are wrong.
func CheckOptions(topics []string, found ...error) error {
	var wrong problems.List
	wrong.Add(found...)
	for _, topic := range topics {
		wrong.Add(client.CheckTopic(topic))
	}
	return wrong.Wrap(ErrOptions)
}
