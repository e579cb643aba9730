package tpcc

import "github.com/dbdyno/dbdyno/internal/workload"

// The values of A in clause 2.1.6.
const (
	spreadOfName     = 255
	spreadOfCustomer = 1023
	spreadOfItem     = 8191
)

// constants is the C of each non-uniform field, which all terminals share (clause 2.1.6).
type constants struct{ name, customer, item int }

func drawConstants(r *workload.Random) constants {
	return constants{
		name:     r.Between(0, spreadOfName),
		customer: r.Between(0, spreadOfCustomer),
		item:     r.Between(0, spreadOfItem),
	}
}

func loadConstants(seed uint64) constants {
	return drawConstants(workload.NewRandom(seed, "load constants", 0))
}

// runConstants keeps the constant for names at the distance from the load's that clause 2.1.6.1 asks for.
func runConstants(seed uint64, loadedNameConstant int) constants {
	r := workload.NewRandom(seed, "run constants", 0)
	for {
		c := drawConstants(r)
		distance := max(c.name-loadedNameConstant, loadedNameConstant-c.name)
		if distance >= 65 && distance <= 119 && distance != 96 && distance != 112 {
			return c
		}
	}
}

// nuRand is the function NURand of clause 2.1.6.
func nuRand(r *workload.Random, spread, constant, low, high int) int {
	skewed := r.Between(0, spread) | r.Between(low, high)
	return (skewed+constant)%(high-low+1) + low
}

func (c constants) drawName(r *workload.Random) int { return nuRand(r, spreadOfName, c.name, 0, 999) }

func (c constants) drawCustomer(r *workload.Random) int {
	return nuRand(r, spreadOfCustomer, c.customer, 1, customersPerDistrict)
}

func (c constants) drawItem(r *workload.Random) int { return nuRand(r, spreadOfItem, c.item, 1, items) }

// lastNames spells the numbers 0 to 999 (clause 4.3.2.3).
var lastNames = func() (names [1000][]byte) {
	syllables := [10]string{"BAR", "OUGHT", "ABLE", "PRI", "PRES", "ESE", "ANTI", "CALLY", "ATION", "EING"}
	for n := range names {
		names[n] = []byte(syllables[n/100] + syllables[n/10%10] + syllables[n%10])
	}
	return names
}()
