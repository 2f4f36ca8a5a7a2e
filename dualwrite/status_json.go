package dualwrite

import (
	"encoding/json"

	"github.com/dualkafka/dualkafka/internal/base/problems"
)

// MarshalJSON gives each field under its own name, and each error as its text or null.
func (s Status) MarshalJSON() ([]byte, error) {
	type fields Status
	return json.Marshal(struct {
		fields
		DiskErr *string
	}{fields(s), problems.Text(s.DiskErr)})
}

// MarshalJSON is like that of Status.
func (s ClusterStatus) MarshalJSON() ([]byte, error) {
	type fields ClusterStatus
	return json.Marshal(struct {
		fields
		Err *string
	}{fields(s), problems.Text(s.Err)})
}
