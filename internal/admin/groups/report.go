package groups

import "github.com/dualkafka/dualkafka/cluster"

// A Report describes a group. Whatever cannot be told is nil.
type Report struct {
	Group string `json:"group"`
	State State  `json:"state"`
	// Authority is the cluster whose assignment the members seem to follow.
	Authority  *cluster.Name `json:"authority"`
	Clusters   []Cluster     `json:"clusters"`
	Partitions []Partition   `json:"partitions"`
	Warnings   []string      `json:"warnings"`
}

// A State sums up a group.
type State string

// The states.
const (
	Empty  State = "empty"
	Stable State = "stable"
	// Rebalancing also covers a partition that is assigned, and not yet taken up.
	Rebalancing State = "rebalancing"
	// Waiting means that a static member has stopped, and that its partitions are kept for it until its session ends.
	Waiting State = "waiting"
	// Disagreeing means that the owners fit no one cluster's assignment.
	Disagreeing State = "disagreeing"
)

// A Cluster is the group as one coordinator has it.
type Cluster struct {
	Name        cluster.Name `json:"cluster"`
	Reachable   bool         `json:"reachable"`
	Rebalancing bool         `json:"rebalancing"`
	Members     []Member     `json:"members"`
}

// A Member is one consumer in one cluster's group.
type Member struct {
	// Name is the same on both clusters, and in a Partition's Owner.
	Name string `json:"name"`
	// Plain says that it is some other Kafka client.
	Plain      bool   `json:"plain"`
	InstanceID string `json:"instance_id,omitempty"`
	ClientID   string `json:"client_id"`
	Host       string `json:"host"`
	// Assigned has the partition numbers of each topic.
	Assigned map[string][]int32 `json:"assigned"`
}

// A Partition is what the checkpoints of both clusters say together.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Owner is nil if the partition is released, or has never been taken up.
	Owner    *string `json:"owner"`
	Released bool    `json:"released"`
	Lanes    []Lane  `json:"lanes"`
	Streams  int     `json:"streams"`
	// OpenGaps counts the Gaps that are not heads.
	OpenGaps int      `json:"open_gaps"`
	Gaps     []Gap    `json:"gaps"`
	Oddities []Oddity `json:"oddities"`
}

// A Lane is a partition on one cluster.
type Lane struct {
	Cluster cluster.Name `json:"cluster"`
	// Committed is the cluster's own offset, which Kafka's tools show.
	Committed *int64 `json:"committed"`
	// Offset is where the next owner would go on from.
	Offset *int64 `json:"offset"`
	End    *int64 `json:"end"`
	Lag    *int64 `json:"lag"`
}

// A Gap is a range of a stream's seqs that the group has gone on without.
type Gap struct {
	Stream string `json:"stream"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
	// Head marks the start of a stream in a group that did not read the logs from their first record. Such records
	// most likely lie before the place where it began.
	Head bool `json:"head"`
}

// An Oddity is something about a partition that an operator should know.
type Oddity struct {
	Kind    Kind          `json:"kind"`
	Cluster *cluster.Name `json:"cluster"`
	Detail  string        `json:"detail"`
}

// A Kind is what scripts tell oddities by.
type Kind string

// The kinds.
const (
	NoCheckpoint Kind = "no_checkpoint"
	Damaged      Kind = "damaged"
	Newer        Kind = "newer"
	Superseded   Kind = "superseded"
	Replaced     Kind = "replaced"
	OutOfRange   Kind = "out_of_range"
	Incomplete   Kind = "incomplete"
	Leaderless   Kind = "leaderless"
	OwnerGone    Kind = "owner_gone"
)
