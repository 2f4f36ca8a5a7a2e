package bench

import "time"

// The contenders of the table gateway.
const (
	libraryWriter  = "dualwrite, beside the gateway"
	gatewayWriter  = "franz-go into the gateway"
	libraryMember  = "merge in a group, beside the gateway"
	gatewayMember  = "franz-go in a group, from the gateway"
	libraryPaced   = "dualwrite, paced, beside the gateway"
	gatewayPaced   = "franz-go into the gateway, paced"
	libraryRelay   = "delivery, paced, beside the gateway"
	gatewayRelay   = "delivery, paced, through the gateway"
	autoCommitting = "delivery of 10,000 a second, 5 s auto-commit"
	idleMembers    = "50 idle members of the gateway"
)

// gateway is the table of a Kafka client and the gateway, which share a process, against the library.
func (o Options) gateway() table {
	const addedMillis, keepingUpMillis, membersMiB = 2, 1000, 500
	trial := func(kind Kind, records, rate int) Trial {
		return Trial{Kind: kind, Records: records, Rate: rate, Size: o.Size, Partitions: o.Partitions, Group: true}
	}
	full := func(writer string, writes Kind, member string, reads Kind) course {
		return course{{contender: writer, trial: trial(writes, o.Records, 0)}, {contender: member, trial: trial(reads, o.Records+o.Partitions, 0)}}
	}
	paced := func(contender string, kind Kind) course {
		return course{{contender: contender, trial: trial(kind, o.shrunk(o.Rate*int(pacedTime/time.Second)), o.Rate)}}
	}
	return table{
		name: "gateway", costly: true,
		rows: []Row{
			versus("gateway-write", Rate, gatewayWriter, libraryWriter, 0.6),
			versus("gateway-read", Rate, gatewayMember, libraryMember, 0.6),
			{Name: "gateway-latency", Metric: P50, Ours: gatewayPaced, Baseline: libraryPaced, Allowance: addedMillis, Target: 1},
			{Name: "gateway-delivery", Metric: P50, Ours: gatewayRelay, Baseline: libraryRelay, Allowance: addedMillis, Target: 1},
			against("gateway-auto-commit", P99, autoCommitting, keepingUpMillis, 1),
			against("gateway-members", Memory, idleMembers, membersMiB, 1),
		},
		courses: []course{
			full(libraryWriter, Writer, libraryMember, Merger), full(gatewayWriter, GatewayWriter, gatewayMember, GatewayMember),
			paced(libraryPaced, Writer), paced(gatewayPaced, GatewayWriter), paced(libraryRelay, Relay), paced(gatewayRelay, GatewayRelay),
			{{contender: autoCommitting, trial: Trial{Kind: GatewayRelay, Partitions: 1, Size: usualSize, Rate: 10_000, Records: o.shrunk(120_000)}}},
			{{contender: idleMembers, trial: Trial{Kind: GatewayCrowd, Partitions: usualPartitions, Size: usualSize, Records: o.shrunk(50), Watch: 5 * time.Second / time.Duration(max(1, o.Shrink))}}},
		},
	}
}
