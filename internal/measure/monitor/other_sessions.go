package monitor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// maxLogins bounds the list of other sessions, since an application may give each of its sessions another name.
const maxLogins = 100

// otherSessions adds up what the polls see of sessions that are not the run's.
type otherSessions struct {
	// ownSessions is the most sessions that the run has. Any more under its login belong to others.
	ownSessions int64
	polls       int
	// byLogin has the most sessions that a poll saw, and the sum over all polls of the busy ones.
	byLogin map[result.Login]result.OtherSessions
}

func (o *otherSessions) reset() {
	o.polls = 0
	o.byLogin = nil
}

func (o *otherSessions) addPoll(logins []engine.Logins) {
	if o.byLogin == nil {
		o.byLogin = map[result.Login]result.OtherSessions{}
	}
	o.polls++

	for _, seen := range logins {
		if seen.Own {
			seen.Sessions -= o.ownSessions
			seen.Busy = max(seen.Busy-o.ownSessions, 0)
		}
		sum, known := o.byLogin[seen.Login]
		if seen.Sessions <= 0 || (!known && len(o.byLogin) >= maxLogins) {
			continue
		}
		sum.Login = seen.Login
		sum.Sessions = max(sum.Sessions, seen.Sessions)
		sum.Busy += float64(seen.Busy)
		o.byLogin[seen.Login] = sum
	}
}

// list returns the logins with their mean number of busy sessions, the busiest first.
func (o *otherSessions) list() []result.OtherSessions {
	var list []result.OtherSessions
	for _, login := range o.byLogin {
		login.Busy = roundToMicros(login.Busy / float64(o.polls))
		list = append(list, login)
	}
	slices.SortFunc(list, func(a, b result.OtherSessions) int {
		return cmp.Or(
			cmp.Compare(b.Busy, a.Busy),
			cmp.Compare(b.Sessions, a.Sessions),
			strings.Compare(a.String(), b.String()),
		)
	})
	return list
}
