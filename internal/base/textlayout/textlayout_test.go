package textlayout

import (
	"slices"
	"testing"

	"github.com/mattn/go-runewidth"
)

func TestWidth(t *testing.T) {
	for text, want := range map[string]int{
		"":         0,
		"stock":    5,
		"库存表":      6,
		"ｶﾅ":       2,
		"e\u0301":  1,
		"µs × … →": 8,
		"a\x1bb\n": 4,
	} {
		if got := Width(text); got != want {
			t.Errorf("%q is %d columns wide, want %d", text, got, want)
		}
	}
}

// The library takes its default from the locale, and in a Chinese one gives these characters two columns each.
func TestWidthDoesNotDependOnTheLocale(t *testing.T) {
	original := runewidth.DefaultCondition
	t.Cleanup(func() { runewidth.DefaultCondition = original })
	runewidth.DefaultCondition = &runewidth.Condition{EastAsianWidth: true}

	const ambiguous = "×…█"
	if runewidth.StringWidth(ambiguous) != 6 {
		t.Fatal("the library's default did not change")
	}
	if got := Width(ambiguous); got != 3 {
		t.Errorf("got %d columns, want 3", got)
	}
}

func TestColumnsAlignWithChineseText(t *testing.T) {
	got := Columns("  ", [][]string{
		{"目录", "/数据/pg", "ok"},
		{"name", "/srv", "ok"},
		{"a\nb", "a last cell takes the room that is left", ""},
	})
	want := "" +
		"  目录  /数据/pg  ok\n" +
		"  name  /srv      ok\n" +
		"  a b   a last cell takes the room that is left\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAlignToTheRight(t *testing.T) {
	got := Align("", [][]string{{"表", "行数"}, {"stock", "7"}}, func(column int) bool { return column == 1 })
	if want := []string{"表     行数", "stock     7"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrapCountsColumns(t *testing.T) {
	got := Wrap("错误  ", "连接 失败 了 and /a/path/that/is/too/long x", 15)
	want := []string{"错误  连接 失败", "      了 and", "      /a/path/that/is/too/long", "      x"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCuttingSplitsNoCharacter(t *testing.T) {
	for _, test := range []struct {
		text               string
		width              int
		truncated, clipped string
	}{
		{text: "库存表", width: 6, truncated: "库存表", clipped: "库存表"},
		{text: "库存表", width: 5, truncated: "库存…", clipped: "库存…"},
		{text: "库存表", width: 4, truncated: "库…", clipped: "库存…"},
		{text: "a\nbcd", width: 4, truncated: "a b…", clipped: "a\nbc…"},
	} {
		if got := Truncate(test.text, test.width); got != test.truncated {
			t.Errorf("Truncate(%q, %d) = %q, want %q", test.text, test.width, got, test.truncated)
		}
		if got := Clip(test.text, test.width); got != test.clipped {
			t.Errorf("Clip(%q, %d) = %q, want %q", test.text, test.width, got, test.clipped)
		}
	}
}
