package tpcc

import "testing"

func TestParseMix(t *testing.T) {
	valid := map[string]Mix{
		"45,43,4,4,4":               {45, 43, 4, 4, 4},
		"44.2, 43.2, 4.2, 4.2, 4.2": DefaultMix(),
		"100,0,0,0,0":               {1, 0, 0, 0, 0},
		"10,10,1,1,1":               {10, 10, 1, 1, 1},
		"1000000,0.001,0,0,0":       {1e9, 1, 0, 0, 0},
	}
	for text, want := range valid {
		if got, err := ParseMix(text); err != nil || got != want {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
		if got, err := ParseMix(want.String()); err != nil || got != want {
			t.Errorf("%s reads back as %v, %v", want, got, err)
		}
	}

	invalid := []string{
		"", "45,43,4,4", "0,0,0,0,0", "45,43,4,4,-4", "a,1,1,1,1", "NaN,1,1,1,1", "1e99,1,1,1,1", "0.0001,1,1,1,1",
	}
	for _, text := range invalid {
		if got, err := ParseMix(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}
