package plan

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/host/knob"
)

func TestAnEditedPlanReachesOnlyKnownKnobs(t *testing.T) {
	for _, key := range []knob.Key{
		"", "/etc/passwd", "../../etc/passwd",
		"kernel.core_pattern", "kernel.modprobe", "vm.drop_caches", "vm/swappiness", "sysctl:vm.swappiness",
		"scheduler:../../x", "scheduler:..", "scheduler:vda/../vdb", "scheduler:vda\n",
		"mount:/home", "mount:ext4", "service:sshd", "online:cpu1/../x", "cpuset:/a", "irq:1",
	} {
		text, err := json.Marshal(Plan{Changes: []Change{{Key: key, To: "1"}}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Parse(string(text)); err == nil {
			t.Errorf("%q was taken", key)
		}
	}
}

func TestMistakesInAPlanAreNamed(t *testing.T) {
	for want, text := range map[string]string{
		"not a value":   `{"changes": [{"key": "vm.swappiness", "to": "1\nkernel.x = 2"}]}`,
		`no "to"`:       `{"changes": [{"key": "vm.swappiness"}]}`,
		"unknown field": `{"changes": [{"key": "vm.swappiness", "to": 1, "path": "/etc"}]}`,
		"twice":         `{"changes": [{"key": "vm.swappiness", "to": 1}, {"key": "vm.swappiness", "to": 2}]}`,
		"not a knob":    `{"changes": [], "unchanged": [{"key": "kernel.core_pattern", "to": "x"}]}`,
		"line 3":        "{\"changes\": [\n{\"key\": \"vm.swappiness\", \"to\": 1},\n]}",
		"newer":         `{"format": 2, "new": 1}`,
		`no "changes"`:  `{}`,
		"text after":    `{"changes": []} {}`,
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

// savePlanWithReason writes a plan that has a reason on its third line, and returns its path.
func savePlanWithReason(t *testing.T, why string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.json")
	text := "{\"changes\": [\n{\"key\": \"vm.swappiness\", \"to\": 1,\n\"why\": \"" + why + "\"}\n]}\n"
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBytesThatAreNotUTF8AreNamedWithFileAndLine(t *testing.T) {
	path := savePlanWithReason(t, "\xb5\xf7\xd3\xc5") // 调优 in GBK
	_, err := Read(path)
	if !errors.Is(err, textfile.ErrNotUTF8) || !strings.HasPrefix(err.Error(), path+":3: ") {
		t.Errorf("a reason in GBK gave %v", err)
	}

	p, err := Read(savePlanWithReason(t, "调优"))
	if err != nil || p.Changes[0].Why != "调优" {
		t.Errorf("a reason in UTF-8 gave %+v, %v", p, err)
	}
}

func TestAnExportReadsBackIfItQuotesANameThatIsNotUTF8(t *testing.T) {
	p, err := Read(savePlanWithReason(t, `from \ufffd\ufffd.conf:1`))
	if err != nil {
		t.Fatal(err)
	}
	files, err := p.Export("dbdyno")
	if err != nil {
		t.Fatal(err)
	}

	path := filepath.Join(t.TempDir(), files[1].Name)
	if err := os.WriteFile(path, []byte(files[1].Text), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err != nil {
		t.Error(err)
	}
}

func TestAPlanWithWrongKnobsStillCountsAsSaved(t *testing.T) {
	const wrongKnob = "{\n  \"format\": 1,\n  \"changes\": [{\"key\": \"kernel.modprobe\", \"to\": \"x\"}]\n}\n"
	if !IsSaved([]byte(wrongKnob)) {
		t.Error("a plan with a wrong knob does not count as saved")
	}
	if IsSaved([]byte("{\n  \"format\": 1,\n  \"engine\": \"postgres\"\n}\n")) {
		t.Error("another of dbdyno's files counts as a saved plan")
	}
}

func TestFormat1Reads(t *testing.T) {
	p, err := Read("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Placement.Database.String(); got != "0-1" {
		t.Errorf("the database is on %s", got)
	}
	if got := plannedValue(p, "vm.swappiness"); got != "1" {
		t.Errorf("vm.swappiness is to be %q", got)
	}
	if p.Derived.OpenGauss.ThreadPool == "" {
		t.Error("openGauss has no thread pool")
	}
}
