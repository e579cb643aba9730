package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
)

// These tests run on a file tree, and cover the knobs that need hardware. The tests on a real kernel are in cmd/dbdyno.

const (
	policy   = "sys/devices/system/cpu/cpufreq/policy1/"
	uncore   = "sys/devices/system/cpu/intel_uncore_frequency/package_00_die_00/"
	schemata = "sys/fs/resctrl/schemata"
	features = "sys/kernel/debug/sched_features"

	swappiness    = "proc/sys/vm/swappiness"
	cachePressure = "proc/sys/vm/vfs_cache_pressure"
)

// newMachine returns the journal of a made-up machine, and a plan for it. The machine has a socket of 38 cores and
// a socket of 2, each with a cache of 12 ways.
func newMachine(t *testing.T) (*Journal, *plan.Plan) {
	t.Helper()
	root := kerneltest.Tree(t, `
		cpu/online 0-39
		cpu/cpu{0-39}/cache/index3/level 3
		cpu/cpu{0-37}/cache/index3/id 0
		cpu/cpu{38-39}/cache/index3/id 2
		cpu/cpufreq/policy{0-1}/related_cpus #
		cpu/cpufreq/policy{0-1}/cpuinfo_min_freq 800000
		cpu/cpufreq/policy{0-1}/cpuinfo_max_freq 3500000
		cpu/cpufreq/policy{0-1}/scaling_min_freq 800000
		cpu/cpufreq/policy{0-1}/scaling_max_freq 2000000
		cpu/cpufreq/policy{0-1}/scaling_governor powersave
		cpu/cpufreq/policy{0-1}/scaling_available_governors performance powersave
		cpu/intel_uncore_frequency/package_00_die_00/initial_min_freq_khz 800000
		cpu/intel_uncore_frequency/package_00_die_00/initial_max_freq_khz 2400000
		cpu/intel_uncore_frequency/package_00_die_00/min_freq_khz 2200000
		cpu/intel_uncore_frequency/package_00_die_00/max_freq_khz 2400000
		sys/fs/resctrl/info/L3/cbm_mask fff
		sys/fs/resctrl/schemata     L3:0=0fff;2=0fff\n    MB:0=100;2=100
		sys/kernel/debug/sched_features GENTLE_FAIR_SLEEPERS NO_STEAL NO_STEALTH
		proc/sys/kernel/random/boot_id first
		proc/sys/vm/vfs_cache_pressure 100
		proc/sys/vm/max_map_count 4194304
		proc/sys/vm/swappiness 60`)

	machine, err := knob.Survey(root)
	if err != nil {
		t.Fatal(err)
	}
	request := plan.Request{Cores: 16, CacheShare: true, Frequency: 2_600_000, UncoreFrequency: 2_000_000}
	p, err := plan.Make(machine, request)
	if err != nil {
		t.Fatal(err)
	}
	return &Journal{Directory: root.Path("journal"), Root: root}, p
}

// hardwareFiles returns the texts of the files of frequency, cache and STEAL, on one line.
func hardwareFiles(root kernel.Root) string {
	paths := []string{
		policy + "scaling_governor", policy + "scaling_min_freq", policy + "scaling_max_freq",
		uncore + "min_freq_khz", uncore + "max_freq_khz",
		schemata, features,
	}
	var texts []string
	for _, path := range paths {
		texts = append(texts, root.Text(path))
	}
	return strings.Join(texts, " ")
}

func knobValues(t *testing.T, root kernel.Root) map[string]string {
	t.Helper()
	machine, err := knob.Survey(root)
	if err != nil {
		t.Fatal(err)
	}
	return machine.Knobs
}

func wantText(t *testing.T, j *Journal, path, want string) {
	t.Helper()
	if got := j.Root.Text(path); got != want {
		t.Errorf("%s is %q, want %q", path, got, want)
	}
}

func wantHardwareFiles(t *testing.T, j *Journal, want string) {
	t.Helper()
	if got := hardwareFiles(j.Root); got != want {
		t.Errorf("the files hold %q, want %q", got, want)
	}
}

func wantCount(t *testing.T, report *Report, state State, want int) {
	t.Helper()
	if got := report.Count(state); got != want {
		t.Errorf("%d knobs are %s, want %d: %+v", got, state, want, report)
	}
}

func mustApply(t *testing.T, j *Journal, p *plan.Plan) {
	t.Helper()
	if _, err := j.Apply(t.Context(), p); err != nil {
		t.Fatal(err)
	}
}

func mustRevert(t *testing.T, j *Journal, drift Drift) *Report {
	t.Helper()
	report, err := j.Revert(drift)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestFrequencyCacheAndSteal(t *testing.T) {
	j, p := newMachine(t)
	j.Step = func(key knob.Key, _ bool) {
		isJournaled := strings.Contains(kernel.Live.Text(j.Path()), fmt.Sprintf("%q", key))
		if key != "" && !isJournaled {
			t.Errorf("%s is written before it is in the journal", key)
		}
	}

	mustApply(t, j, p)
	wantHardwareFiles(t, j, "performance 2600000 2600000 2000000 2000000 L3:0=1f;2=fff STEAL")

	report := mustRevert(t, j, Keep)
	wantCount(t, report, Restored, len(p.Changes))
	wantHardwareFiles(t, j, "powersave 800000 2000000 2200000 2400000 L3:0=fff;2=fff NO_STEAL")
}

func TestAnInterruptedApplyIsTakenBack(t *testing.T) {
	j, p := newMachine(t)
	before := knobValues(t, j.Root)
	for steps := 1; steps < len(p.Changes); steps++ {
		ctx, cancel := context.WithCancel(t.Context())
		callsLeft := 2 * steps // Step is called before and after each write
		j.Step = func(knob.Key, bool) {
			callsLeft--
			if callsLeft == 0 {
				cancel()
			}
		}

		_, err := j.Apply(ctx, p)
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d steps, the error is %v", steps, err)
		}
		if !maps.Equal(knobValues(t, j.Root), before) {
			t.Fatalf("after %d steps, a knob has changed: %s", steps, hardwareFiles(j.Root))
		}
		if kernel.Live.Exists(j.Path()) {
			t.Fatalf("after %d steps, the journal remains", steps)
		}
	}
}

func TestNothingChangesBeyondTheHardware(t *testing.T) {
	j, p := newMachine(t)
	before := hardwareFiles(j.Root)
	valid := p.Changes[1]
	for want, invalid := range map[string]plan.Change{
		"hardware runs from": {Key: "frequency:policy1", To: "1-2"},
		"has the form":       {Key: "vm.vfs_cache_pressure", To: "much"},
		"may fail to start":  {Key: "vm.max_map_count", To: "1"},
		"has no":             {Key: "governor:policy9", To: "performance"},
	} {
		_, err := j.Apply(t.Context(), &plan.Plan{Changes: []plan.Change{valid, invalid}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", invalid, err, want)
		}
	}
	wantHardwareFiles(t, j, before)
	wantText(t, j, swappiness, "60")
}

func TestNothingChangesWithoutAJournal(t *testing.T) {
	j, p := newMachine(t)
	before := hardwareFiles(j.Root)
	if err := os.MkdirAll(j.Path()+".new/in-the-way", 0o700); err != nil {
		t.Fatal(err)
	}

	_, err := j.Apply(t.Context(), p)
	if err == nil || !strings.Contains(err.Error(), "write the journal") {
		t.Errorf("the error is %v", err)
	}
	wantHardwareFiles(t, j, before)
	wantText(t, j, swappiness, "60")
}

func TestFormat1IsReverted(t *testing.T) {
	j, _ := newMachine(t)
	if err := os.CopyFS(j.Directory, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}

	report := mustRevert(t, j, Keep)
	wantCount(t, report, Restored, 2)
	wantCount(t, report, Drifted, 1)
	wantCount(t, report, Gone, 1)
	wantText(t, j, swappiness, "10")
	wantText(t, j, policy+"scaling_governor", "powersave")
	wantText(t, j, policy+"scaling_min_freq", "900000")
	wantText(t, j, policy+"scaling_max_freq", "1900000")

	report = mustRevert(t, j, Forget)
	if report.Since != nil || kernel.Live.Exists(j.Path()) {
		t.Errorf("the journal remains after forgetting: %+v", report)
	}
	wantText(t, j, policy+"scaling_governor", "powersave")
}

func TestATrialGoesBackToAnEarlierApply(t *testing.T) {
	j, _ := newMachine(t)
	setTo := func(value string) *plan.Plan {
		return &plan.Plan{Changes: []plan.Change{{Key: "vm.swappiness", To: value}}}
	}
	mustApply(t, j, setTo("10"))
	wantText(t, j, swappiness, "10")

	end, err := j.Try(t.Context(), setTo("20").Changes)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, j, swappiness, "20")

	if _, err := j.Revert(Keep); err == nil {
		t.Error("a revert went ahead during the trial")
	}
	wantText(t, j, swappiness, "20")

	if err := end(); err != nil {
		t.Fatal(err)
	}
	wantText(t, j, swappiness, "10")

	// A killed trial leaves its own journal applied.
	mustApply(t, j.trialJournal(), setTo("30"))
	wantText(t, j, swappiness, "30")
	status, err := j.Status()
	if err != nil || status.Knobs[0].Now != "30" {
		t.Errorf("the status is %+v, %v", status, err)
	}

	mustRevert(t, j, Keep)
	wantText(t, j, swappiness, "60")
	if j.hasTrial() {
		t.Error("the trial's journal remains")
	}
}
