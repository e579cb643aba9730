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

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

const draws = 100_000

func keysOf(t *testing.T, flags ...string) result.Keys {
	t.Helper()
	return optionsOf(t, flags...).Keys
}

// shares is the share of the draws that are at most each number from 1 to high.
func shares(high int, draw func() int) []float64 {
	sums := make([]float64, high)
	for range draws {
		sums[draw()-1] += 1.0 / draws
	}
	for i := 1; i < high; i++ {
		sums[i] += sums[i-1]
	}
	return sums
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

func TestKeysHaveTheChancesThatSysbenchGivesThem(t *testing.T) {
	const high = 5000
	program, script := testbed.Program(t, "sysbench"), filepath.Join(t.TempDir(), "keys.lua")
	if err := os.WriteFile(script, fmt.Appendf(nil, "function event() print(sysbench.rand.default(1, %d)) end", high), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"--rand-type=special", "--rand-type=uniform", "--rand-type=gaussian", "--rand-type=pareto", "--rand-type=gaussian --rand-spec-iter=2",
		"--rand-type=special --rand-spec-pct=30 --rand-spec-res=40", "--rand-type=special --rand-spec-res=100", "--rand-type=pareto --rand-pareto-h=0.4",
	} {
		flags := strings.Fields(line)
		output, err := exec.CommandContext(t.Context(), program, append(flags, script, "--verbosity=0", "--rand-seed=1", "--time=0", fmt.Sprint("--events=", draws), "run")...).Output()
		printed := strings.Fields(string(output))
		if err != nil || len(printed) != draws {
			t.Fatalf("sysbench printed %d keys: %v", len(printed), err)
		}
		theirs := shares(high, func() int {
			key, _ := strconv.Atoi(printed[0])
			printed = printed[1:]
			return key
		})
		expectAlike(t, line, shares(high, newKeys(workload.NewRandom(1, "test", 0), keysOf(t, flags...), 1, high)), theirs)
	}
}

func TestZipfianKeysFollowTheirFormula(t *testing.T) {
	for _, exponent := range []float64{0, 0.8, 1, 2.5} {
		want := []float64{1}
		for rank := 2.0; rank <= 200; rank++ {
			want = append(want, want[len(want)-1]+math.Pow(rank, -exponent))
		}
		for i := range want {
			want[i] /= want[len(want)-1]
		}
		keys := keysOf(t, "--rand-type=zipfian", fmt.Sprint("--rand-zipfian-exp=", exponent))
		expectAlike(t, fmt.Sprint(exponent), shares(200, newKeys(workload.NewRandom(1, "test", 0), keys, 1, 200)), want)
	}
}

func TestKeysStayInRangeAtTheExtremes(t *testing.T) {
	r := workload.NewRandom(1, "test", 0)
	for _, kind := range []string{"special", "uniform", "gaussian", "pareto", "zipfian"} {
		for _, extreme := range []string{"--rand-spec-pct=100 --rand-pareto-h=0.999999 --rand-zipfian-exp=100", "--rand-spec-pct=0 --rand-pareto-h=0.000001 --rand-zipfian-exp=0"} {
			for _, bounds := range [][2]int{{0, 0}, {1, 2}, {7, MaxTableSize}} {
				draw := newKeys(r, keysOf(t, append(strings.Fields(extreme), "--rand-type="+kind)...), bounds[0], bounds[1])
				for range 2000 {
					if key := draw(); key < bounds[0] || key > bounds[1] {
						t.Fatalf("%s %s: %d is not within %v", kind, extreme, key, bounds)
					}
				}
			}
		}
	}
}

func TestNewIDsNeverRepeat(t *testing.T) {
	s := &script{plan: workload.Plan{Terminals: 3}, firstID: 12345}
	var ids []int64
	for number := range uint32(3) {
		for terminal := (&terminal{script: s, inserted: number}); len(ids) < 100_000*int(number+1); {
			ids = append(ids, terminal.newID().N)
		}
	}
	if slices.Sort(ids); len(slices.Compact(ids)) != 300_000 || ids[0] > -2e9 || ids[len(ids)-1] < 2e9 {
		t.Errorf("the ids repeat, or lie only from %d to %d", ids[0], ids[len(ids)-1])
	}
}
