package cli

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/compat/benchmarksql"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// propsPlan is how a props file was read.
type propsPlan struct {
	Engine   db.Scheme  `json:"engine"`
	Hosts    []planHost `json:"hosts"`
	Database string     `json:"database"`
	User     string     `json:"user"`
	Settings struct {
		*result.Settings
		Paced                bool    `json:"paced"`
		Connections          int     `json:"connections"`
		KeyingTimeMultiplier float64 `json:"keying_time_multiplier,omitempty"`
		ThinkTimeMultiplier  float64 `json:"think_time_multiplier,omitempty"`
	} `json:"settings"`
	Findings compat.Remarks `json:"findings"`

	text string
}

type planHost struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

func planProps(action benchmarksql.Action, props *benchmarksql.Props, j *job, refusal error) *propsPlan {
	plan := &propsPlan{Engine: j.Scheme, Hosts: []planHost{}, Database: j.Database, User: j.User, Findings: append(compat.Remarks{}, props.Remarks...)}
	for _, host := range j.Hosts {
		plan.Hosts = append(plan.Hosts, planHost{host.Name, host.Port})
	}
	step := planRun(j, j.load.Spec.Size)
	settings := &plan.Settings
	settings.Settings, settings.Connections = step.Settings, j.run.Terminals
	if pacing := props.Pacing; pacing != nil {
		settings.Paced, settings.Connections = true, pacing.Connections
		settings.KeyingTimeMultiplier, settings.ThinkTimeMultiplier = pacing.KeyingMultiplier, pacing.ThinkMultiplier
	}
	switch {
	case action == benchmarksql.Build && props.FileLocation != "":
		plan.text = "-- Write " + strings.Join(props.CSVFiles(j.workload), ", ") + ".\n"
	case action == benchmarksql.Run:
		plan.text = fmt.Sprintf("-- Connect to %s.\n%s", j.Target, step.text())
	case refusal != nil:
	case action == benchmarksql.Build:
		plan.text = planLoad(j).text()
	default:
		plan.text = planDrop(j).text()
	}
	if refusal != nil {
		plan.Findings.Addf(compat.Place{}, result.TopicOptions, result.Warning, "%v", refusal)
		plan.text += "-- This would be refused: " + refusal.Error() + ".\n"
	}
	return plan
}
