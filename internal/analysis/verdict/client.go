package verdict

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func clientIsFull(c result.Client) bool { return c.CoresUsed >= 0.8*float64(c.CoresAvailable) }

// clientLacksCPU reports whether the client waited for a CPU for longer than it ran.
func clientLacksCPU(c result.Client) bool { return c.CoresAwaited >= max(c.CoresUsed, 0.25) }

// loopIsSaturated reports whether answers had to wait for one of the client's event loops. A loop also counts as busy
// while it is kept from its CPU, which is no fault of the client where the server does that.
func loopIsSaturated(r *result.Result) bool {
	serverIsHere := slices.ContainsFunc(r.Hosts, isLocal) || (r.Monitoring != nil && r.Monitoring.Shared)
	pushedAside := clientLacksCPU(r.Client) && serverIsHere
	return r.Client.BusiestLoop >= 0.8 && !pushedAside
}

// sessionsAreInClient reports whether the sessions spent half of their time running in dbdyno.
func sessionsAreInClient(r *result.Result) bool {
	return r.Client.CoresUsed >= 0.5*float64(r.Settings.Sessions())
}

func percentInClient(r *result.Result) float64 {
	return 100 * r.Client.CoresUsed / float64(r.Settings.Sessions())
}

func judgeBridge(f *finding.List, r *result.Result) {
	if !r.Settings.Bridged {
		return
	}
	counted := "its CPU and memory count as the client's"
	if r.Machine == nil {
		counted = "its CPU and memory cannot be read on this system, and are missing from the client's"
	}
	f.Addf(result.TopicBridged, finding.Note,
		"statements went through %s, with a round trip for each; %s", r.Client.Driver, counted)
}

func judgeClient(f *finding.List, r *result.Result) {
	const topic = result.TopicClient
	client := r.Client

	switch {
	case r.Engine.Embedded:
		f.Addf(topic, finding.Note, "the database runs inside dbdyno, so the client's CPU and memory include its own;"+
			" its transactions are always serializable")
	case clientIsFull(client):
		f.Addf(topic, finding.Warning,
			"the client was the limit: it used %.2f of its %d cores; give it more, or a machine of its own",
			client.CoresUsed, client.CoresAvailable)
	case sessionsAreInClient(r):
		f.Addf(topic, finding.Warning,
			"the client was the limit: %ss spent %.0f%% of their time in it; use more %[1]ss",
			r.Settings.SessionNoun(), percentInClient(r))
	case loopIsSaturated(r):
		f.Addf(topic, finding.Warning,
			"the client was the limit: one of its event loops was busy %.0f%% of the time;"+
				" give it more cores, and keep other work and the network's interrupts off them",
			100*client.BusiestLoop)
	case clientLacksCPU(client) && slices.ContainsFunc(r.Hosts, isLocal):
		f.Addf(topic, finding.Note,
			"the client shares this machine with the server, and waited for a CPU %.1f times as long as it ran",
			client.CoresAwaited/client.CoresUsed)
	case clientLacksCPU(client):
		f.Addf(topic, finding.Warning,
			"the client waited for a CPU %.1f times as long as it ran, which counts as response time;"+
				" look for other work on its machine, or a CPU quota", client.CoresAwaited/client.CoresUsed)
	}

	if client.LongestPause >= 0.5 {
		f.Addf(topic, finding.Warning,
			"the client itself was kept from running for %s, which shows as a stall or as response time",
			seconds(client.LongestPause))
	}
}

func isLocal(host result.Host) bool {
	if strings.HasPrefix(host.Address, "/") || strings.HasPrefix(host.Address, "localhost:") {
		return true
	}
	address, err := netip.ParseAddrPort(host.Address)
	return err == nil && address.Addr().IsLoopback()
}

// client finds a run that dbdyno itself held back.
func (f *facts) client() *result.Diagnosis {
	client := f.Client
	hasOwnCPUs := f.Monitoring.Client != nil && !f.clientSharesCPUs()

	switch {
	case f.Engine.Embedded:
		return nil
	case clientIsFull(client):
		return limited(result.LimitClient, "Give dbdyno more CPUs, or a machine of its own.",
			fmt.Sprintf("dbdyno used %.2f of its %d cores.", client.CoresUsed, client.CoresAvailable),
			f.waitSentence(result.ForClient))
	case sessionsAreInClient(f.Result):
		next := "Use more terminals."
		if mode := lighterMode(f.Result); mode != "" {
			next = fmt.Sprintf("Use more terminals, or --mode %s.", mode)
		}
		return limited(result.LimitClient, next,
			fmt.Sprintf("The %ss spent %.0f%% of their time running in dbdyno.",
				f.Settings.SessionNoun(), percentInClient(f.Result)))
	case loopIsSaturated(f.Result):
		return limited(result.LimitClient,
			"Give dbdyno more CPUs, and keep other work and the network's interrupts off them.",
			fmt.Sprintf("One of dbdyno's event loops was busy %.0f%% of the time, while it used %.2f of its %d cores.",
				100*client.BusiestLoop, client.CoresUsed, client.CoresAvailable),
			f.waitSentence(result.ForClient))
	case clientLacksCPU(client) && f.percentIn(result.ForClient) >= 50 && hasOwnCPUs:
		return limited(result.LimitClient, "Look for other work on dbdyno's CPUs, or for a CPU quota.",
			fmt.Sprintf("dbdyno waited for a CPU %.1f times as long as it ran.", client.CoresAwaited/client.CoresUsed),
			f.waitSentence(result.ForClient))
	default:
		return nil
	}
}

// embedded has only the process's own time to go by. SQLite has one writer at a time, and waits for nothing else.
func (f *facts) embedded() *result.Diagnosis {
	if !f.Engine.Embedded {
		return nil
	}

	used := f.Client.CoresUsed
	sessions := f.Settings.Sessions()
	durable := f.Durability.Durable != nil && *f.Durability.Durable
	evidence := fmt.Sprintf("SQLite and dbdyno used %.2f cores for %s.",
		used, plural(sessions, f.Settings.SessionNoun()))

	switch {
	case used >= 0.7*float64(min(sessions, f.Client.CoresAvailable)):
		return limited(result.LimitDatabaseCPU, "To measure more than one process can do, use a server.", evidence)
	case f.Settings.ReadOnly:
		return nil
	case sessions > 1:
		return limited(result.LimitLocks,
			"Use one terminal, or a server: SQLite locks the whole database for each writer.", evidence)
	case durable && used+f.Client.CoresAwaited < 0.6:
		return limited(result.LimitLog, "Put the file on a disk that flushes faster.",
			evidence+" For the rest of the time they slept, as they do in each commit.",
			f.diskSentence())
	default:
		return nil
	}
}
