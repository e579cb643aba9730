// Package obinfo reads how OceanBase describes itself: its version, its parameters and the names of its accounts.
// The engine and package tenant share it.
package obinfo

import (
	"context"
	"errors"
	"regexp"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Scheme is OceanBase's name in URLs and results.
const Scheme db.Scheme = "oceanbase"

// Port is where an observer listens unless it is told otherwise.
const Port = 2881

var versionPatterns = []*regexp.Regexp{
	regexp.MustCompile(`OceanBase\w*[ -]v?(\d+(?:\.\d+)+)`), // as in 5.7.25-OceanBase_CE-v4.2.1.0
	regexp.MustCompile(`(\d+(?:\.\d+)+)-OceanBase`),         // as in 3.1.4-OceanBase CE
}

// Version finds the numbers in a server's description of itself. It returns the empty string for any other product.
func Version(text string) string {
	for _, pattern := range versionPatterns {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return ""
}

// Parameter is a row of SHOW PARAMETERS: a setting of the cluster or of a tenant, on one observer.
type Parameter struct {
	Name, Value            string
	OfTenant, NeedsRestart bool
}

// Parameters runs SHOW PARAMETERS, or a query that has the same columns.
func Parameters(ctx context.Context, conn db.Conn, sql string) ([]Parameter, error) {
	const name, value, scope, editLevel = 4, 6, 9, 11
	rows, err := conn.Query(ctx, sql)

	var parameters []Parameter
	for _, row := range rows {
		if len(row) <= editLevel {
			return nil, errors.New("the server lists its parameters in a form that dbdyno does not know")
		}
		parameters = append(parameters, Parameter{
			Name:         row[name],
			Value:        row[value],
			OfTenant:     row[scope] == "TENANT",
			NeedsRestart: row[editLevel] == "STATIC_EFFECTIVE",
		})
	}
	return parameters, err
}

var secretParameter = regexp.MustCompile(`(?i)kms_info=.|access_?key`)

// IsSecret reports whether a parameter holds the keys of a key store or of a backup's storage.
func IsSecret(name, value string) bool {
	return secretParameter.MatchString(name + "=" + value)
}
