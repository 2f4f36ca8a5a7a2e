package client

import "fmt"

const maxTopicLength = 249

// CheckTopic applies Kafka's rule for the name of a topic.
func CheckTopic(name string) error {
	valid := name != "" && name != "." && name != ".." && len(name) <= maxTopicLength
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
	}
	if !valid {
		return fmt.Errorf("%.300q is not a topic name: Kafka takes 1 to %d letters, digits, '.', '_' and '-'", name, maxTopicLength)
	}
	return nil
}
