package idset

import (
	"encoding/json"
	"errors"
	"fmt"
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
		parsed, err := Parse(set.String())
		err = errors.Join(err, json.Unmarshal(text, &decoded))
		if err != nil || !slices.Equal(parsed, set) || !slices.Equal(decoded, set) {
			t.Fatalf("%v came back as %v and %v: %v", []int(set), parsed, decoded, err)
		}
		for id := range 64 * len(set.Mask()) {
			if (set.Mask()[id/64]>>(id%64)&1 == 1) != slices.Contains(ids, id) {
				t.Fatalf("the mask of %s is wrong at %d", set, id)
			}
		}
	}
}

func TestOperations(t *testing.T) {
	set, err := Parse("8, 0-2,1-3")
	got := fmt.Sprintln(set, set.Minus(Set{1}), set.Intersect(Set{3, 4}))
	if err != nil || got != "0-3,8 0,2-3,8 3\n" {
		t.Error(got, err)
	}
}

func TestWrongListsAreRefused(t *testing.T) {
	for _, text := range []string{"3-1", "-1", "0,", "a", "0–3", "0-99999999999", "1-2-3"} {
		if set, err := Parse(text); err == nil {
			t.Errorf("%q was read as %s", text, set)
		}
	}
}
