package idset

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListsReadBackTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var ids []int
		for range random.IntN(40) {
			ids = append(ids, random.IntN(70))
		}
		set := Of(ids...)
		var decoded Set
		text, _ := json.Marshal(set)
		if parsed, err := Parse(set.String()); err != nil || !slices.Equal(parsed, set) || json.Unmarshal(text, &decoded) != nil || !slices.Equal(decoded, set) {
			t.Fatalf("%v came back as %v and %v: %v", []int(set), parsed, decoded, err)
		}
		for id := range 64 * len(set.Mask()) {
			if (set.Mask()[id/64]>>(id%64)&1 == 1) != slices.Contains(ids, id) {
				t.Fatalf("the mask of %s is wrong at %d", set, id)
			}
		}
	}
	if set, _ := Parse("8, 0-2,1-3"); set.String() != "0-3,8" || set.Minus(Set{1}).String() != "0,2-3,8" || set.Intersect(Set{3, 4}).String() != "3" {
		t.Errorf("got %s", set)
	}
	for _, text := range []string{"3-1", "-1", "0,", "a", "0–3", "0-99999999999", "1-2-3"} {
		if set, err := Parse(text); err == nil {
			t.Errorf("%q was read as %s", text, set)
		}
	}
}
