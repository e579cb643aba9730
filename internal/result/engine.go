package result

import (
	"regexp"
	"strings"
)

// Engine is the server, as it named itself.
type Engine struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Embedded bool   `json:"embedded"`
	// Pooler is set if the run reached the server through one.
	Pooler Pooler `json:"pooler,omitempty"`
	// Settings is its effective settings before the run, as it shows them, with stars for secrets.
	Settings map[string]string `json:"settings,omitempty"`
	// Placement is where and how a managed server ran, as /proc showed it.
	Placement map[string]string `json:"placement,omitempty"`
}

// Pooler is how a connection pooler or a proxy lends the server's sessions to its clients.
type Pooler string

// The ways of pooling.
const (
	NoPooler          Pooler = ""
	SessionPooler     Pooler = "session"     // a client keeps its session
	TransactionPooler Pooler = "transaction" // a client has a session only for a transaction
)

// productSuffix matches the name of a product at the end of a version.
var productSuffix = regexp.MustCompile(` \((\w+)\)$`)

// Short returns the server's name and the number of its version, with the product if that has another name.
func (e Engine) Short() string {
	version, _, _ := strings.Cut(strings.Replace(e.Version, "-", " ", 1), " ")
	match := productSuffix.FindStringSubmatch(e.Version)
	if match != nil && !strings.EqualFold(match[1], e.Name) {
		version += match[0]
	}
	return strings.TrimSpace(e.Name + " " + version)
}
