package cli

import (
	"log/slog"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/version"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/report/console"
)

func verboseFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool(option.Verbose.Name, false, option.Verbose.Help)
}

// startDebugLog sends what any package logs with slog.Debug to standard error.
func (a *app) startDebugLog() {
	options := &slog.HandlerOptions{Level: slog.LevelDebug}
	slog.SetDefault(slog.New(slog.NewTextHandler(consoleWriter{a.console}, options)))

	public := make([]string, len(a.Args))
	for i := range a.Args {
		public[i] = db.RedactArgument(a.Args, i)
	}
	slog.Debug("start", "version", version.Own().String(), "arguments", wording.ShellCommand(public))
}

// consoleWriter prints lines above the console's live view.
type consoleWriter struct{ console *console.Console }

func (w consoleWriter) Write(line []byte) (int, error) {
	w.console.Printf("%s", strings.TrimSuffix(string(line), "\n"))
	return len(line), nil
}
