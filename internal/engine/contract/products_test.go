package contract

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// eachProduct runs a test that needs no server on every product in the list.
func eachProduct(t *testing.T, test func(*testing.T, db.Identity, *engine.Engine)) {
	t.Helper()
	products := db.ProductsAs[db.Product]()
	if len(products) == 0 {
		t.Fatal("no product is registered")
	}
	for _, product := range products {
		identity := product.Identity()
		t.Run(string(identity.Scheme), func(t *testing.T) {
			e, err := engine.ForScheme(identity.Scheme)
			if err != nil {
				t.Fatal(err)
			}
			test(t, identity, e)
		})
	}
}

// A product without a bed would pass the rest of the suite untried.
func TestEveryProductHasABed(t *testing.T) {
	tried := map[db.Scheme]bool{testbed.SQLite().Scheme: true}
	for _, product := range testbed.Products() {
		tried[product.Scheme] = true
	}
	for _, route := range testbed.StandIns() {
		scheme, _, _ := strings.Cut(route.Name, " ")
		tried[db.Scheme(scheme)] = true
	}

	for _, scheme := range db.SchemesWith[db.Product]() {
		if !tried[scheme] {
			t.Errorf("add %s to testbed.Products, or add a route named %q to testbed.StandIns",
				scheme, scheme+" stand-in")
		}
	}
}

func TestEveryEngineIsWhole(t *testing.T) {
	eachProduct(t, func(t *testing.T, identity db.Identity, e *engine.Engine) {
		if e.Name != string(identity.Scheme) || e.Embedded != identity.Embedded {
			t.Errorf("the engine is %s, and embedded is %t", e.Name, e.Embedded)
		}
		if e.Schema == nil || e.Inspector == nil || e.Connector == nil {
			t.Errorf("a part is missing: %+v", e)
		}
		if e.Dialect.JoinInOrder == "" || strings.Count(e.Dialect.ConcatFormat, "%s") != 2 {
			t.Errorf("the dialect cannot join or concatenate: %+v", e.Dialect)
		}

		classes := slices.Collect(maps.Values(e.Errors.Classes))
		if !slices.Contains(classes, engine.Conflict) || !slices.Contains(classes, engine.Duplicate) {
			t.Error("no error counts as a conflict, or none as a duplicate")
		}
	})
}

// The bridge and the derivatives change the engines that they are given.
func TestEveryEngineIsItsCallersOwn(t *testing.T) {
	eachProduct(t, func(t *testing.T, identity db.Identity, changed *engine.Engine) {
		clear(changed.Errors.Classes)
		next, err := engine.ForScheme(identity.Scheme)
		if err != nil || len(next.Errors.Classes) == 0 {
			t.Errorf("a change to one engine has reached the next: %v", err)
		}
	})
}

func TestEveryProductsURLsAreRead(t *testing.T) {
	eachProduct(t, func(t *testing.T, identity db.Identity, _ *engine.Engine) {
		if !identity.Embedded && identity.Port == 0 {
			t.Error("it has no default port")
		}
		for _, name := range slices.Concat([]db.Scheme{identity.Scheme}, identity.Brands, identity.Spellings) {
			url := string(name) + "://user:XYZ@host/shop"
			if identity.Embedded {
				url = string(name) + ":shop"
			}
			target, err := db.ParseTarget(url)
			if err != nil || target.Scheme != identity.Scheme || target.Database != "shop" {
				t.Errorf("%s gives %#v, %v", url, target, err)
			}
			if strings.Contains(target.String(), "XYZ") {
				t.Errorf("%s shows its password", target)
			}
		}
	})
}

func TestEverySchemaPlansAndDropsATable(t *testing.T) {
	tables := []*db.Table{sample}
	eachProduct(t, func(t *testing.T, _ db.Identity, e *engine.Engine) {
		plan, err := e.Schema.Plan(tables, engine.Layout{})
		if err != nil || !strings.Contains(strings.Join(plan.Create, "\n"), "CREATE TABLE "+sample.Name) {
			t.Errorf("it makes the table with %q, %v", plan.Create, err)
		}
		if drop := e.Schema.DropSQL(tables); !strings.Contains(strings.Join(drop, "\n"), sample.Name) {
			t.Errorf("it drops the table with %q", drop)
		}
		if _, err := e.Schema.Plan(tables, engine.Layout{TableOptions: "; DROP TABLE other"}); err == nil {
			t.Error("it takes a second statement for table options")
		}
	})
}
