package hostjob

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/outfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/report/hosttext"
	"github.com/dbdyno/dbdyno/internal/result"
)

// exportedProgram is where an exported unit expects dbdyno.
const exportedProgram = "/usr/local/bin/dbdyno"

// Outputs says where a plan is to be written. Either may be empty.
type Outputs struct {
	File string
	// ExportDirectory gets a sysctl.d file and a systemd unit.
	ExportDirectory string
}

// ShowPlan writes a plan to its outputs, and prints it.
func (h Host) ShowPlan(p *plan.Plan, outputs Outputs) error {
	inv := h.Invocation
	if !inv.Overwrite {
		if err := checkOutputs(p, outputs); err != nil {
			return err
		}
	}
	if outputs.File != "" {
		if err := savePlan(outputs.File, p); err != nil {
			return err
		}
		inv.Advice = "Saved in " + outputs.File
	}
	if outputs.ExportDirectory != "" {
		steps, err := exportPlan(outputs.ExportDirectory, p)
		if err != nil {
			return err
		}
		inv.Advice = strings.TrimSpace(inv.Advice + "\n" + steps)
	}
	return job.Print(inv, p, hosttext.Plan(p))
}

// checkOutputs refuses to replace a file of the user's. It looks at every file before any is written.
func checkOutputs(p *plan.Plan, outputs Outputs) error {
	var refusals usage.Problems
	if outputs.File != "" {
		refusals.Add(outfile.Check(outputs.File, plan.IsSaved))
	}
	if outputs.ExportDirectory == "" {
		return refusals.Err()
	}

	files, err := p.Export(exportedProgram)
	if err != nil {
		return err
	}
	own := slices.Concat(files, plan.ExportedIn(outputs.ExportDirectory, exportedProgram))
	isOwn := func(content []byte) bool {
		isSame := func(file plan.Exported) bool { return file.Text == string(content) }
		return plan.IsSaved(content) || slices.ContainsFunc(own, isSame)
	}
	for _, file := range files {
		refusals.Add(outfile.Check(filepath.Join(outputs.ExportDirectory, file.Name), isOwn))
	}
	return refusals.Err()
}

func savePlan(path string, p *plan.Plan) error {
	var text bytes.Buffer
	if err := result.Encode(&text, p); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}

// exportPlan returns the steps that install the files.
func exportPlan(directory string, p *plan.Plan) (string, error) {
	files, err := p.Export(exportedProgram)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return "", err
	}
	steps := "To keep the plan over reboots, install dbdyno as " + exportedProgram + " on its machine, and there:\n"
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(directory, file.Name), []byte(file.Text), 0o666); err != nil {
			return "", err
		}
		steps += fmt.Sprintf("  install -D -m 644 %s %s/%[1]s\n", file.Name, file.Directory)
	}
	return steps + "  systemctl enable dbdyno-host", nil
}
