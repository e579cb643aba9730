package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fault names the rule that a node breaks, or returns "".
func fault(node ast.Node) string {
	switch node := node.(type) {
	case *ast.IfStmt:
		if node.Init != nil && !declaresFromOneValue(node.Init) {
			return "the header of an if may only declare variables, from one value"
		}
	case *ast.SwitchStmt:
		if node.Init != nil {
			return "a statement hides in the header of a switch"
		}
	case *ast.IndexExpr:
		if _, isLiteral := node.X.(*ast.CompositeLit); isLiteral {
			return "a literal stands in for a switch"
		}
	case *ast.MapType:
		if key, isName := node.Key.(*ast.Ident); isName && key.Name == "bool" {
			return "a map stands in for an if"
		}
	case *ast.AssignStmt:
		if len(node.Rhs) > 2 || (len(node.Rhs) == 2 && (calls(node.Rhs[0]) || calls(node.Rhs[1]))) {
			return "a line does several things"
		}
	}
	return ""
}

func declaresFromOneValue(statement ast.Stmt) bool {
	assignment, isAssignment := statement.(*ast.AssignStmt)
	return isAssignment && assignment.Tok == token.DEFINE && len(assignment.Rhs) == 1
}

func calls(expression ast.Expr) bool {
	_, isCall := expression.(*ast.CallExpr)
	return isCall
}

// faultsOf returns a line for each broken rule of a file.
func faultsOf(t *testing.T, name string, source []byte) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var faults []string
	for node := range ast.Preorder(file) {
		if rule := fault(node); rule != "" {
			faults = append(faults, files.Position(node.Pos()).String()+": "+rule)
		}
	}
	return faults
}

func TestEachRuleFindsItsFault(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := f(); err != nil {}":      0,
		"a, b = b, a":                       0,
		"if err = f(); err != nil {}":       1,
		"if f(); done {}":                   1,
		"switch n := f(); {}":               1,
		`_ = map[string]int{"a": 1}[name]`:  1,
		`names := map[bool]string{true: a}`: 1,
		"a, b = f(), 1":                     1,
		"a, b, c = 1, 2, 3":                 1,
	} {
		source := "package p\nfunc _() {\n" + statement + "\n}"
		if faults := faultsOf(t, "example.go", []byte(source)); len(faults) != want {
			t.Errorf("%s gives %q", statement, faults)
		}
	}
}

func TestTheRepositoryKeepsTheRules(t *testing.T) {
	checked := 0
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		checked++
		for _, found := range faultsOf(t, path, source) {
			t.Error(found)
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("%d files were checked: %v", checked, err)
	}
}
