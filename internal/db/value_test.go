package db

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"
)

func TestDecimalsPrintAsExactArithmeticDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	numbers := []int64{0, 1, -1, 99, -100, 10000, math.MaxInt64, math.MinInt64 + 1}
	for range 2000 {
		numbers = append(numbers, (random.Int64()-math.MaxInt64/2)>>random.IntN(63))
	}
	for _, kind := range []Kind{KindInt, KindMoney, KindRate} {
		for _, n := range numbers {
			text := Value{Kind: kind, N: n}.String()
			if want := big.NewRat(n, kind.Unit()).FloatString(kind.Scale()); text != want {
				t.Fatalf("%d at scale %d prints as %s, not %s", n, kind.Scale(), text, want)
			}
			if back, err := Parse(kind, []byte(text)); err != nil || back.N != n {
				t.Fatalf("%s reads back as %d, %v", text, back.N, err)
			}
		}
	}
}

func TestTimesPrintAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		at := time.Unix(random.Int64N(250e9), 0).UTC()
		want := at.Format(time.DateTime)
		if got := Time(at).String(); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestParseNeverRounds(t *testing.T) {
	for text, want := range map[string]int64{"12": 1200, "12.5": 1250, "-0.07": -7, "3.1400": 314} {
		if got, err := Parse(KindMoney, []byte(text)); err != nil || got.N != want {
			t.Errorf("%s gives %d, %v; want %d", text, got.N, err, want)
		}
	}
	refused := []string{"", "-", ".", "1.234", "1e3", "NaN", "1.2.3", "92233720368547758.08", "92233720368547759"}
	for _, text := range refused {
		if got, err := Parse(KindMoney, []byte(text)); err == nil {
			t.Errorf("%q was read as %d", text, got.N)
		}
	}
}
