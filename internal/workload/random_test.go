package workload

import (
	"slices"
	"strings"
	"testing"
)

func TestDeckDealsEachCardOnceARound(t *testing.T) {
	random := NewRandom(1, "test", 0)
	deck := NewDeck(3, 0, 5, 1)
	orders := map[string]bool{}
	for range 100 {
		dealt := make([]int, 4)
		order := ""
		for range 9 {
			card := deck.Deal(random)
			dealt[card]++
			order += string(rune('0' + card))
		}
		orders[order] = true
		if !slices.Equal(dealt, []int{3, 0, 5, 1}) {
			t.Fatalf("a round dealt %v", dealt)
		}
	}
	if len(orders) < 75 { // of 504
		t.Errorf("100 rounds came in only %d orders", len(orders))
	}
}

func TestFillIsUniformAtEveryPosition(t *testing.T) {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	const rounds = len(alphabet) * 500
	var counts [27][len(alphabet)]float64
	random := NewRandom(1, "test", 0)
	text := make([]byte, len(counts))
	for range rounds {
		random.Fill(text, alphabet)
		for position, c := range text {
			counts[position][strings.IndexByte(alphabet, c)]++
		}
	}
	for position := range counts {
		chiSquare := 0.0
		for _, count := range counts[position] {
			chiSquare += (count - 500) * (count - 500) / 500
		}
		if chiSquare > 120 { // one in 100,000 at 61 degrees of freedom
			t.Errorf("position %d has a chi-square of %.0f", position, chiSquare)
		}
	}
}

func TestStreamsDiffer(t *testing.T) {
	seen := map[int]bool{}
	for seed := range uint64(10) {
		for _, name := range []string{"a", "b"} {
			for number := range 50 {
				seen[NewRandom(seed, name, number).Between(0, 1<<60)] = true
			}
		}
	}
	if len(seen) != 1000 {
		t.Errorf("1000 streams began with %d different numbers", len(seen))
	}
}
