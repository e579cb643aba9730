package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/host/knob"
)

// Where the systemd unit finds the exported plan.
const (
	exportedPlanDirectory = "/etc/dbdyno"
	exportedPlanName      = "host-plan.json"
)

// unitFormat is the systemd unit. It takes the escaped path of the program, and the path of the plan.
const unitFormat = `[Unit]
Description=Tune this machine for a database, as dbdyno planned
Wants=network-online.target
After=network-online.target irqbalance.service systemd-sysctl.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart="%s" host apply --yes %s

[Install]
WantedBy=multi-user.target
`

// unitEscaper escapes a text between double quotes in a systemd unit.
var unitEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`)

// Exported is a file that keeps a plan over reboots.
type Exported struct {
	Name, Text string
	// Directory is where the file has to be installed.
	Directory string
}

// Export returns the sysctls as a file for sysctl.d, and the rest as a plan with the systemd unit that applies it.
// The sysctls are in that plan too, since other knobs change some of them. A process's affinity is left out.
func (p *Plan) Export(program string) ([]Exported, error) {
	atBoot := p.forBoot()
	text, err := json.MarshalIndent(atBoot, "", "  ")
	if err != nil {
		return nil, err
	}
	unit := fmt.Sprintf(unitFormat, unitEscaper.Replace(program), exportedPlanDirectory+"/"+exportedPlanName)
	return []Exported{
		{Name: "90-dbdyno.conf", Text: sysctlFile(atBoot.Changes), Directory: "/etc/sysctl.d"},
		{Name: exportedPlanName, Text: string(text) + "\n", Directory: exportedPlanDirectory},
		{Name: "dbdyno-host.service", Text: unit, Directory: "/etc/systemd/system"},
	}, nil
}

// forBoot returns the plan with its unchanged knobs among the changes, since a reboot may reset them too.
func (p *Plan) forBoot() *Plan {
	atBoot := *p
	atBoot.Changes = []Change{}
	atBoot.Unchanged = []Change{}
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		if change.Key.Kind() != knob.Affinity {
			atBoot.Changes = append(atBoot.Changes, change)
		}
	}
	return &atBoot
}

func sysctlFile(changes []Change) string {
	var text strings.Builder
	for _, change := range changes {
		if change.Key.Kind() == knob.Sysctl {
			comment := strings.Join(strings.Fields(change.Why), " ")
			fmt.Fprintf(&text, "# %s\n%s = %s\n", comment, change.Key, change.To)
		}
	}
	return text.String()
}
