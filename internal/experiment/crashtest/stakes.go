package crashtest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
)

// CheckRisks says what a crash of a running server would touch that is not the test's. Unless forced, it refuses one that
// is likely to do harm there.
func CheckRisks(ctx context.Context, s *server.Server, forced bool) (warnings finding.List, err error) {
	stakes, err := s.CrashRisks(ctx)
	var harms []string
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		harms = append(harms, fmt.Sprint("what else the server holds could not be read: ", err))
	}
	if stakes.NoRecovery != "" {
		harms = append(harms, "with "+stakes.NoRecovery+" the server would not start again, and all its data would be lost")
	}
	if len(stakes.Fragile) > 0 {
		harms = append(harms, "a crash empties or may corrupt these tables, which are not the test's: "+server.Brief(stakes.Fragile))
	}
	if stakes.TornPages != "" && len(stakes.Tables) > 0 {
		harms = append(harms, "with "+stakes.TornPages+" a crash may corrupt tables that are not dbdyno's: "+server.Brief(stakes.Tables))
	}
	if stakes.Clients > 0 {
		harms = append(harms, "a crash would cut "+english.Plural(int(stakes.Clients), "connection", "")+" of other clients, and may lose their work")
	}
	if len(harms) > 0 && !forced {
		return nil, usage.Mark(errors.New(strings.Join(harms, "\n") + "\nnothing was killed; test a server of its own, or pass --force to take the risk"))
	}
	for _, harm := range harms {
		warnings.Addf(result.TopicOtherData, finding.Warning, "%s", harm)
	}
	if len(stakes.Tables) > 0 {
		warnings.Addf(result.TopicOtherData, finding.Warning, "tables that are not dbdyno's go through crash recovery too, and are not checked: %s", server.Brief(stakes.Tables))
	}
	return warnings, nil
}
