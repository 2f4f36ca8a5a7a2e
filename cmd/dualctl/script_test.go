package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
)

// scriptCommands are described at clitest.ScriptCommands. A test file may add its own in an init function.
var scriptCommands = clitest.ScriptCommands()

// TestScript runs testdata/script/NAME.txtar as TestScript/NAME. There, "dualctl" is the real command.
func TestScript(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: clitest.SetUpScript, Cmds: scriptCommands, RequireUniqueNames: true})
}
