package cli

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
)

// shardFlags let independent processes share a load or a run.
type shardFlags struct{ measure.Sharing }

func (f *shardFlags) register(flags *pflag.FlagSet) {
	flagtype.Parsed(flags, &f.Part, "shard", "do share `I/N` of the work; all other flags describe the whole", result.ParsePart)
	flags.Func("start-at", "begin at this `TIME`, in RFC 3339", func(text string) (err error) {
		if f.StartAt, err = time.Parse(time.RFC3339, text); err != nil || f.StartAt.Year() < 1971 {
			return errors.New("give a time with its zone, as in 2026-01-31T12:00:00Z")
		}
		return nil
	})
	flags.DurationVar(&f.ClockAhead, "clock-ahead", 0, "how far this machine's clock is ahead of that of --start-at")
	flags.Lookup("clock-ahead").Hidden = true
}

func (f *shardFlags) resolve(p *problems, flags *pflag.FlagSet, v *verb, j *job) {
	shards := f.Part.Count
	if shards > 0 && j.server != nil && j.server.PID() == 0 && !j.dryRun {
		p.addf("--shard: start the server first, or the first shard to end would stop it")
	}
	if v.load != nil {
		j.load.Part, j.load.StartAt = f.Part, f.StartAt
		if shards > 0 && j.load.Replace && f.StartAt.IsZero() {
			p.addf("--shard with --replace needs --start-at, by which the shards tell their load from the one that it replaces")
		}
		j.run.Sharing = f.Sharing
		return
	}
	o := &j.run
	if o.Sharing = f.Sharing; !j.dryRun {
		p.add(o.CheckStart())
	}
	if shards == 0 {
		return
	}
	// All shards need one seed, from which NURand's constants come.
	if !flags.Changed("seed") {
		o.Seed = uint64(uint32(f.StartAt.UnixMilli()))
	}
	if o.FitPool {
		o.Terminals = max(o.Terminals, shards*o.Terminals/4, shards)
	}
	if o.Paced && o.Terminals < shards {
		p.addf("--shard %s: %d connections are too few for %d shards; --connections is those of the whole run", f.Part, o.Terminals, shards)
	} else if o.Terminals > 0 && o.Terminals < shards {
		p.addf("--shard %s: %d terminals are too few for %d shards; --terminals is those of the whole run", f.Part, o.Terminals, shards)
	}
	if o.Transactions > 0 && o.Transactions < int64(o.Terminals) {
		p.addf("--shard %s: --transactions must be at least one for each terminal", f.Part)
	}
	if j.waits {
		p.addf("--shard with --waits would restart the server under the other shards")
	}
}
