package sysbench

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

const draws = 100_000

// keysWith returns a function that draws keys from low to high, under some flags.
func keysWith(t *testing.T, flags string, low, high int) func() int {
	t.Helper()
	return newKeys(workload.NewRandom(1, "test", 0), parseOptions(t, flags).Keys, low, high)
}

// cumulativeShares returns the share of the draws that are at most each number from 1 to high.
func cumulativeShares(high int, draw func() int) []float64 {
	shares := make([]float64, high)
	for range draws {
		shares[draw()-1] += 1.0 / draws
	}
	for i := 1; i < high; i++ {
		shares[i] += shares[i-1]
	}
	return shares
}

// expectAlike is Kolmogorov and Smirnov's test. Two samples of one distribution fail it once in a billion times.
func expectAlike(t *testing.T, name string, got, want []float64) {
	t.Helper()
	for i := range want {
		if math.Abs(got[i]-want[i]) > 0.015 {
			t.Fatalf("%s: %.3f of the keys are at most %d, not %.3f", name, got[i], i+1, want[i])
		}
	}
}

// sysbenchKeys returns a function that hands out the keys from 1 to high that the real sysbench drew.
func sysbenchKeys(t *testing.T, flags string, high int) func() int {
	t.Helper()
	script := filepath.Join(t.TempDir(), "keys.lua")
	code := fmt.Appendf(nil, "function event() print(sysbench.rand.default(1, %d)) end", high)
	if err := os.WriteFile(script, code, 0o600); err != nil {
		t.Fatal(err)
	}

	args := append(strings.Fields(flags),
		script, "--verbosity=0", "--rand-seed=1", "--time=0", fmt.Sprint("--events=", draws), "run")
	output, err := exec.CommandContext(t.Context(), testbed.Program(t, "sysbench"), args...).Output()
	printed := strings.Fields(string(output))
	if err != nil || len(printed) != draws {
		t.Fatalf("sysbench printed %d keys: %v", len(printed), err)
	}
	return func() int {
		key, _ := strconv.Atoi(printed[0])
		printed = printed[1:]
		return key
	}
}

func TestKeysHaveTheChancesThatSysbenchGivesThem(t *testing.T) {
	const high = 5000
	distributions := []string{
		"--rand-type=special",
		"--rand-type=uniform",
		"--rand-type=gaussian",
		"--rand-type=pareto",
		"--rand-type=gaussian --rand-spec-iter=2",
		"--rand-type=special --rand-spec-pct=30 --rand-spec-res=40",
		"--rand-type=special --rand-spec-res=100",
		"--rand-type=pareto --rand-pareto-h=0.4",
	}
	for _, flags := range distributions {
		theirs := cumulativeShares(high, sysbenchKeys(t, flags, high))
		ours := cumulativeShares(high, keysWith(t, flags, 1, high))
		expectAlike(t, flags, ours, theirs)
	}
}

func TestZipfianKeysFollowTheirFormula(t *testing.T) {
	const ranks = 200
	for _, exponent := range []float64{0, 0.8, 1, 2.5} {
		want := make([]float64, ranks)
		var sum float64
		for i := range want {
			sum += math.Pow(float64(i+1), -exponent)
			want[i] = sum
		}
		for i := range want {
			want[i] /= sum
		}

		flags := fmt.Sprint("--rand-type=zipfian --rand-zipfian-exp=", exponent)
		expectAlike(t, flags, cumulativeShares(ranks, keysWith(t, flags, 1, ranks)), want)
	}
}

func TestKeysStayInRangeAtTheExtremes(t *testing.T) {
	extremes := []string{
		"--rand-spec-pct=100 --rand-pareto-h=0.999999 --rand-zipfian-exp=100",
		"--rand-spec-pct=0 --rand-pareto-h=0.000001 --rand-zipfian-exp=0",
	}
	for _, distribution := range []string{"special", "uniform", "gaussian", "pareto", "zipfian"} {
		for _, extreme := range extremes {
			flags := extreme + " --rand-type=" + distribution
			expectKeysWithin(t, flags, 0, 0)
			expectKeysWithin(t, flags, 1, 2)
			expectKeysWithin(t, flags, 7, workload.MaxTableSize)
		}
	}
}

func expectKeysWithin(t *testing.T, flags string, low, high int) {
	t.Helper()
	draw := keysWith(t, flags, low, high)
	for range 2000 {
		if key := draw(); key < low || key > high {
			t.Fatalf("%s: %d is not from %d to %d", flags, key, low, high)
		}
	}
}

func TestNewIDsNeverRepeat(t *testing.T) {
	m := &mix{plan: workload.Plan{Terminals: 3}, idSalt: 12345}
	var ids []int64
	for number := range uint32(3) {
		term := &terminal{mix: m, insertNumber: number}
		for range 100_000 {
			ids = append(ids, term.newID().N)
		}
	}

	slices.Sort(ids)
	ids = slices.Compact(ids)
	if len(ids) != 300_000 || ids[0] > -2e9 || ids[len(ids)-1] < 2e9 {
		t.Errorf("%d of the ids differ, and they lie from %d to %d", len(ids), ids[0], ids[len(ids)-1])
	}
}
