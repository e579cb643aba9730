package db

import (
	"fmt"
	"testing"
)

func TestAnAnswerIsReadByItsKinds(t *testing.T) {
	plain := &Routine{Fields: []Kind{KindInt, KindMoney, KindText}}
	withLines := &Routine{Fields: []Kind{KindTime}, Repeated: []Kind{KindText, KindRate}}
	for _, test := range []struct {
		routine      *Routine
		answer, want string
	}{
		{routine: plain, answer: "7|-1.50|a | b", want: "[7 -1.50 a | b] <nil>"},
		{routine: plain, answer: "-|.05|-", want: "[NULL 0.05 NULL] <nil>"},
		{routine: plain, answer: "7|1.50", want: `[7 1.50] the answer "7|1.50" lacks values`},
		{routine: plain, answer: "", want: `[] the answer "" lacks values`},
		{routine: plain, answer: "x|1|a", want: `[] "x" is not a number with at most 0 decimal places`},
		{routine: withLines, answer: "2026-06-07 08:09:10.5", want: "[2026-06-07 08:09:10] <nil>"},
		{routine: withLines, answer: "-|a|.1|b|0.2", want: "[NULL a 0.1000 b 0.2000] <nil>"},
		{routine: withLines, answer: "-|a|.1|b", want: `[NULL a 0.1000 b] the answer "-|a|.1|b" lacks values`},
	} {
		values, err := test.routine.appendValues(nil, []byte(test.answer))
		if got := fmt.Sprint(values, " ", err); got != test.want {
			t.Errorf("%q is read as %s, not %s", test.answer, got, test.want)
		}
	}
}
