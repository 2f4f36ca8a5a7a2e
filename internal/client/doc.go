// Package client is the only place that drives librdkafka. It sets the properties that the promises rest on, answers
// token refreshes, routes logs to slog, and makes Close safe against calls that are still under way.
package client
