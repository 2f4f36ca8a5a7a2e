package merge

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/consume"
)

func TestTheManifestsGiveRunTimeToStop(t *testing.T) {
	for name, session := range map[string]time.Duration{"statefulset": staticSession, "deployment": dynamicSession} {
		text, err := os.ReadFile("../deploy/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		longest := handlerGrace + consume.ReleasePatience + session + leaveWait + closeWait
		if step := fmt.Sprintf(" %.0f s  Run", longest.Seconds()); !strings.Contains(string(text), step) {
			t.Errorf("%s has no step %q", name, step)
		}
		var spare int
		for _, m := range regexp.MustCompile(`# +(\d+) s  |terminationGracePeriodSeconds: (\d+)`).FindAllStringSubmatch(string(text), -1) {
			step, _ := strconv.Atoi(m[1])
			grace, _ := strconv.Atoi(m[2])
			spare += grace - step
		}
		if spare <= 0 {
			t.Errorf("%s: the steps of a stop leave %d s of its grace period", name, spare)
		}
	}
}
