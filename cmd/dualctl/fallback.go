package main

import (
	"strconv"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin/risk"
	"github.com/dualkafka/dualkafka/internal/store/directory"
)

func (a *app) fallbackCommand() *cobra.Command {
	return commandGroup("fallback", "Work with the backlog in a writer's directory", fallbackListExample+"\n"+fallbackReplayExample,
		a.fallbackListCommand(), a.fallbackExportCommand(), a.fallbackReplayCommand(),
		a.fallbackDiscardCommand(), a.fallbackMoveCommand(), a.fallbackRetireCommand(),
		a.fallbackVerifyCommand(), a.fallbackSalvageCommand(),
		commandGroup("dead", "Work with the records that every cluster refused", deadListExample,
			a.deadListCommand(), a.deadRetryCommand(), a.deadPurgeCommand()),
	)
}

// needDir is the PreRunE of a command that works on a writer's directory.
func (a *app) needDir(*cobra.Command, []string) error {
	if a.dir == "" {
		return errNoDir
	}
	return nil
}

// command returns another command on the same directory, for the user to run next.
func (a *app) command(name string) string { return risk.Command(name, a.dir) }

// noteDamage keeps counts that leave out unreadable records from being taken for all.
func (a *app) noteDamage(s directory.Status) {
	if s.DiskDamaged {
		a.stderr.Printf("note: this leaves out what cannot be read: %s", s.DiskErr)
	}
}

// A partition is printed as "unrouted", or null, for records that have none yet.
type partition int32

func (p partition) String() string {
	if int32(p) == kafka.PartitionAny {
		return "unrouted"
	}
	return strconv.Itoa(int(p))
}

func (p partition) MarshalJSON() ([]byte, error) {
	if int32(p) == kafka.PartitionAny {
		return []byte("null"), nil
	}
	return []byte(p.String()), nil
}
