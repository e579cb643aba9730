package monitor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// mostLogins bounds the list of other sessions, since an application may give each of its own another name.
const mostLogins = 100

// others adds up the looks at sessions that are not the run's.
type others struct {
	// own is the most sessions that the run has. Those of its login beyond that are others'.
	own    int64
	looks  int
	logins map[result.Login]result.OtherSessions // with the sum of Busy
}

func (o *others) reset() { o.looks, o.logins = 0, nil }

func (o *others) add(look []engine.Logins) {
	if o.logins == nil {
		o.logins = map[result.Login]result.OtherSessions{}
	}
	o.looks++
	for _, seen := range look {
		if seen.Own {
			seen.Sessions, seen.Busy = seen.Sessions-o.own, max(seen.Busy-o.own, 0)
		}
		sum, known := o.logins[seen.Login]
		if seen.Sessions <= 0 || (!known && len(o.logins) >= mostLogins) {
			continue
		}
		sum.Login, sum.Sessions, sum.Busy = seen.Login, max(sum.Sessions, seen.Sessions), sum.Busy+float64(seen.Busy)
		o.logins[seen.Login] = sum
	}
}

// list has the busiest first.
func (o *others) list() (list []result.OtherSessions) {
	for _, login := range o.logins {
		login.Busy = micros(login.Busy / float64(o.looks))
		list = append(list, login)
	}
	slices.SortFunc(list, func(a, b result.OtherSessions) int {
		return cmp.Or(cmp.Compare(b.Busy, a.Busy), cmp.Compare(b.Sessions, a.Sessions), strings.Compare(a.String(), b.String()))
	})
	return list
}
