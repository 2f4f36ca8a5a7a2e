package risk_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/admin/risk"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/directory"
)

func TestVerdicts(t *testing.T) {
	type status = control.Status
	now := time.Now()
	for want, change := range map[string]func(*status){
		`^false No data is at risk\.\[\]$`:                        func(*status) {},
		`^true .* 1 record \(the oldest for 1m0s\).*on their way`: func(s *status) { s.OnlyOnDisk, s.OnlyOnDiskSince = 1, now.Add(-time.Minute) },
		`^true .* 2 dead letters\..*dualctl fallback dead list`:   func(s *status) { s.DeadLetters = 2 },
		`^false .*attention.*given up 3 records.*dualctl audit`:   func(s *status) { s.GivenUp = 3 },
		`^false .*turned away 4 records`:                          func(s *status) { s.Dropped = 4 },
		`^false .*room for only 19B more`:                         func(s *status) { s.DiskRoom = 19 },
		`^false .*It is full\. Bring`:                             func(s *status) { s.DiskErr = "it is full" },
		`^false .*It is full\. .*once no receipt is pending`:      func(s *status) { s.DiskErr, s.Pending = "it is full", 5 },
		`^false .*Stop the writer.*dualctl fallback salvage`:      func(s *status) { s.DiskErr, s.DiskDamaged = "damaged", true },
		`^false .*Cluster a is refilling[^{]*\]$`:                 func(s *status) { s.Clusters[0].State, s.Pending = "refilling", 5 },
		`^false .*stalled.*: no leader .*dualctl check.*5 records.*Do not restart`: func(s *status) {
			s.Clusters[0].State, s.Clusters[0].Err, s.Pending = "stalled", "no leader", 5
		},
	} {
		s := status{Clusters: []control.ClusterStatus{{State: "healthy"}}, MaxDisk: 100, DiskRoom: 20}
		change(&s)
		v := risk.Assess("writer", directory.Status{Status: s, Live: true}, now)
		if got := fmt.Sprintf("%v %s%v", v.AtRisk, v.Summary, v.Findings); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestCommandsCanBePasted(t *testing.T) {
	for _, dir := range []string{"/var/lib/orders", "my orders", "it's", "$HOME", "~", "a;b*"} {
		out, err := exec.Command("sh", "-c", `dualctl() { printf '%s|' "$@"; }; `+risk.Command("status", dir)).Output()
		if want := strings.Join([]string{"status", "--dir", dir, ""}, "|"); string(out) != want || err != nil {
			t.Errorf("got %s, %v; want %s", out, err, want)
		}
	}
}
