package workload

import (
	"hash/fnv"
	"math/bits"
	"math/rand/v2"
)

// Random is a seeded generator. It uses only PCG's own output, which is fixed, so that a load begun by one
// version of dbdyno can be finished by another.
type Random struct{ pcg rand.PCG }

// NewRandom returns the generator for one use of a seed. Each name and number gives a separate stream.
func NewRandom(seed uint64, name string, number int) *Random {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	high := scramble(scramble(seed) ^ hash.Sum64())

	r := &Random{}
	r.pcg.Seed(high, scramble(high+uint64(number)))
	return r
}

// Seed draws a seed for Reseed.
func (r *Random) Seed() uint64 { return r.pcg.Uint64() }

// Reseed begins another stream.
func (r *Random) Reseed(seed uint64) { r.pcg.Seed(seed, scramble(seed)) }

// scramble is SplitMix64, which sends neighbouring numbers far apart.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Between draws uniformly from low to high, both included.
func (r *Random) Between(low, high int) int {
	n, _ := bits.Mul64(r.pcg.Uint64(), uint64(high-low+1))
	return low + int(n)
}

// Fraction draws uniformly from 0 to below 1.
func (r *Random) Fraction() float64 { return float64(r.pcg.Uint64()>>11) / (1 << 53) }

// Percent returns true that many times in a hundred.
func (r *Random) Percent(n int) bool { return r.Between(1, 100) <= n }

// Fill fills text with characters of an alphabet of up to 64.
func (r *Random) Fill(text []byte, alphabet string) {
	// Eight characters use 48 of a word's 64 bits, which leaves no bias worth the name.
	for len(text) > 0 {
		word := r.pcg.Uint64()
		part := text[:min(len(text), 8)]
		for i := range part {
			var index uint64
			index, word = bits.Mul64(word, uint64(len(alphabet)))
			part[i] = alphabet[index]
		}
		text = text[len(part):]
	}
}

// Deck deals the indexes of its counts in random order, each that many times, and then starts again.
// It keeps the counts that are left rather than the cards, so it is small whatever their number.
type Deck struct{ full, left []int }

// NewDeck returns a deck. At least one count must be above zero.
func NewDeck(counts ...int) *Deck {
	return &Deck{full: counts, left: make([]int, len(counts))}
}

// Deal returns the next card.
func (d *Deck) Deal(r *Random) int { return Deal(r, d.full, d.left) }

// Deal deals from a deck whose counts the caller keeps. The counts that are left begin at zero.
func Deal(r *Random, full, left []int) int {
	cards := 0
	for _, count := range left {
		cards += count
	}
	if cards == 0 {
		for i, count := range full {
			left[i] = count
			cards += count
		}
	}

	card := 0
	position := r.Between(0, cards-1)
	for position >= left[card] {
		position -= left[card]
		card++
	}
	left[card]--
	return card
}
