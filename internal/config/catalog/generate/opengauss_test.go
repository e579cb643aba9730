package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// madeUpSource has the shape of openGauss's tables, with invented settings.
const madeUpSource = `
#define MOST_PAGES (INT_MAX / 2)
static const struct config_enum_entry moods[] = {{"calm", CALM, false}, {"wild", WILD, false},
    {"yes", WILD, true}, {NULL, 0, false}};
struct config_bool localConfigureNamesBool[] = {
    {{"Shine", PGC_INTERNAL, GROUP, gettext_noop("a, b")}, &shine, true, NULL}, // a comment, with a comma
#ifdef ENABLE_MULTIPLE_NODES
    {{"left_out", PGC_USERSET, GROUP}, &left_out, true, NULL},
#endif
    {{NULL, (GucContext)0}, NULL, false, NULL}};
struct config_int localConfigureNamesInt[] = {
    {{"pages", PGC_USERSET, GROUP, GUC_UNIT_BLOCKS}, &pages, 16 * 2, 1, MOST_PAGES, NULL}};
struct config_enum localConfigureNamesEnum[] = {
    {{"mood", PGC_USERSET, GROUP}, &mood, WILD, moods, NULL}};
`

func TestReadOpenGauss(t *testing.T) {
	tree := filepath.Join(t.TempDir(), "6.0.0")
	path := filepath.Join(tree, "src/utils/misc/guc.cpp")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(madeUpSource), 0o600); err != nil {
		t.Fatal(err)
	}

	known, err := readOpenGauss(tree)
	if err != nil {
		t.Fatal(err)
	}
	const want = "mood\t6.0\tenum\t\t\t\twild\tcalm,wild\ts\n" +
		"pages\t6.0\tinteger\t8kB\t1\t1073741823\t32\t\ts\n" +
		"shine\t6.0\tbool\t\t\t\ton\t\tsf\n"
	if got := catalog.FormatList([]*catalog.Catalog{known}); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
