package result

import (
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The earliest results hide only what looks like a password. So whatever is read goes through today's rules, and no
// report, comparison or merged result repeats what such a file holds.

func (r *Result) hideSecrets() {
	stored := r.Settings.Database
	hideSecrets(&r.Engine, &r.Settings)
	for i, word := range r.Command {
		flag, _, _ := strings.Cut(word, "=")
		switch flag {
		case "--set", "--env", "--vary", "--table-options":
			r.Command[i] = db.RedactArgument(r.Command, i)
		default:
			r.Command[i] = strings.Replace(word, stored, r.Settings.Database, 1)
		}
	}
}

func hideSecrets(engine *Engine, settings *Settings) {
	if !engine.Embedded { // The URL of an embedded database is a path.
		settings.Database = db.RedactURL(settings.Database)
	}
	for name, value := range engine.Settings {
		engine.Settings[name] = db.RedactSetting(name, value)
	}
	for key, value := range engine.Placement {
		name, isVariable := strings.CutPrefix(key, "env ")
		if isVariable {
			engine.Placement[key] = db.RedactEnvironment(name, value)
		}
	}
}
