package verdict

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/result"
)

// slowPing is the round trip, in milliseconds, below which the time is the two ends' own and not the network's.
const slowPing = 0.15

// network finds a link that is full, loses packets or is long.
func (f *facts) network() *result.Diagnosis {
	for _, machine := range []*result.MachineFigures{f.Monitoring.Server, f.Monitoring.Client} {
		if machine == nil || f.Monitoring.Shared {
			continue
		}
		if diagnosis := f.badLink(machine); diagnosis != nil {
			return diagnosis
		}
	}
	return f.longRoundTrips()
}

func (f *facts) badLink(machine *result.MachineFigures) *result.Diagnosis {
	for _, nic := range machine.NICs {
		if nic.LinkPercent >= saturated {
			return limited(result.LimitNetwork, "Use a faster link.",
				fmt.Sprintf("The link of %s was %.0f%% full.", nic.Name, nic.LinkPercent))
		}
	}
	if machine.RetransmitPercent >= 1 && f.percentIn(result.ForClient) >= dominant {
		return limited(result.LimitNetwork, "Find where packets are lost: in the NICs' rings, or on the way.",
			fmt.Sprintf("%.1f%% of the TCP segments had to be sent again.", machine.RetransmitPercent),
			f.waitSentence(result.ForClient))
	}
	return nil
}

func (f *facts) longRoundTrips() *result.Diagnosis {
	ping := f.Monitoring.Ping
	roundTrips := f.Client.RoundTrips
	// Ten milliseconds in each second are one percent.
	travellingPercent := ping / 10 * roundTrips * f.Throughput.TPS / float64(f.Settings.Sessions())
	if ping < slowPing || travellingPercent < 50 {
		return nil
	}

	next := "Move the client nearer to the server, or add terminals."
	if mode := lighterMode(f.Result); mode != "" {
		next = fmt.Sprintf("Pass --mode %s, move the client nearer to the server, or add terminals.", mode)
	}
	return limited(result.LimitNetwork, next,
		fmt.Sprintf("A round trip takes %.2f ms, and a transaction %.1f of them: that is %.0f%% of the %ss' time.",
			ping, roundTrips, min(travellingPercent, 100), f.Settings.SessionNoun()),
		f.busySentence())
}
