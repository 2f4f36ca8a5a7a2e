package merge

import (
	"encoding/json"

	"github.com/dualkafka/dualkafka/internal/base/problems"
)

// MarshalJSON gives each field under its own name, and Err as its text or null. So a whole Status can be marshalled.
func (s ClusterStatus) MarshalJSON() ([]byte, error) {
	type fields ClusterStatus
	return json.Marshal(struct {
		fields
		Err *string
	}{fields(s), problems.Text(s.Err)})
}
