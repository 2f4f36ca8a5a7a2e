package main

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/cli/connect"
)

// readEnvironment sets each flag that the command line left out from its DUALCTL_ variable. A repeatable flag
// takes one value a line, since a property's value may hold commas and spaces.
func readEnvironment(flags *pflag.FlagSet) error {
	var wrong problems.List
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || flag.Name == "help" || flag.Name == "version" {
			return
		}
		name := variableOf(flag)
		values := []string{os.Getenv(name)}
		if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			values = strings.Split(values[0], "\n")
		}
		for _, value := range values {
			if value == "" {
				continue
			}
			if err := flags.Set(flag.Name, value); err != nil {
				wrong.Addf("%s: %w", name, err)
			}
		}
	})
	if err := wrong.Err(); err != nil {
		return usageError{err}
	}
	return nil
}

func variableOf(flag *pflag.Flag) string {
	return "DUALCTL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// environmentFor gives a child the way to the clusters and no other flag. Its arguments would show secrets to all.
func environmentFor(s connect.Settings) (env []string) {
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "DUALCTL_") {
			env = append(env, variable)
		}
	}
	return append(env,
		"DUALCTL_CLUSTER_A="+s.Servers[cluster.A], "DUALCTL_CLUSTER_B="+s.Servers[cluster.B],
		"DUALCTL_CONFIG_A="+s.Files[cluster.A], "DUALCTL_CONFIG_B="+s.Files[cluster.B],
		"DUALCTL_PROPERTY="+strings.Join(s.Properties, "\n"), "DUALCTL_TOKEN_COMMAND="+s.TokenCommand,
	)
}
