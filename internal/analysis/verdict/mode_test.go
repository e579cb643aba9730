package verdict

import (
	"regexp"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
)

func TestAdviceNamesOnlyAModeWithFewerRoundTrips(t *testing.T) {
	limits := map[result.Limit]func(watchedRun){
		result.LimitNetwork: func(w watchedRun) { w.Monitoring.Ping = 80 },
		result.LimitClient: func(w watchedRun) {
			w.Settings.Terminals = 1
			w.Client.CoresUsed = 0.6
		},
	}
	modeFlag := regexp.MustCompile(`--mode \w+`)

	for _, test := range []struct {
		mode, want             string
		hasProcedures, bridged bool
	}{
		{mode: "serial", hasProcedures: true, want: "--mode pipelined"},
		{mode: "pipelined", hasProcedures: true, want: "--mode procedures"},
		{mode: "procedures", hasProcedures: true},
		{mode: "serial", bridged: true},
		{mode: "pipelined"},
	} {
		for limit, reach := range limits {
			w := newWatchedRun()
			w.Client.ProceduresAvailable = test.hasProcedures
			w.Settings.Mode = test.mode
			w.Settings.Bridged = test.bridged
			reach(w)
			if got := Judge(w.Result).Diagnosis; got.Limit != limit || modeFlag.FindString(got.Next) != test.want {
				t.Errorf("%+v, limited by %s, gives %+v", test, limit, got)
			}
		}
	}
}
