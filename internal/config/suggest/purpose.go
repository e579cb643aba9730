package suggest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// Purpose says what a setting is for. Only the owner of a server can decide the settings that are not for speed.
type Purpose string

// The purposes. Each but Speed completes the sentence "the setting is for ...".
const (
	Speed       Purpose = ""
	Replication Purpose = "replicas and backups"
	Limit       Purpose = "limiting what clients may use"
	Security    Purpose = "security"
)

// Purposes matches the names of the settings that have each purpose.
type Purposes map[Purpose]*regexp.Regexp

// AnyOf compiles patterns, which are between blanks, into one that matches the whole of a name.
func AnyOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile("^(" + strings.Join(strings.Fields(patterns), "|") + ")$")
}

// purposeOrder decides for a name that matches several purposes: the first one holds.
var purposeOrder = []Purpose{Speed, Replication, Security, Limit}

// commonPurposes has the words that mean the same in the settings of all products.
var commonPurposes = Purposes{
	Replication: AnyOf(`.*replica.* .*slave.* (sync_)?(master|source)_.* primary_.* archive_.* recovery_.*
		(super_|default_transaction_)?read_only`),
	Security: AnyOf(`(admin_)?(ssl|tls)(_.*)? secure_.* krb_.* gss_.* scram_.*
		.*password.* .*authentication.* .*audit.* .*encrypt.* .*keyring.*`),
	Limit: AnyOf(`.*_connections .*_timeout`),
}

// PurposeOf returns what a setting is for. It takes a key in any spelling that the server does, such as skip-log-bin.
func PurposeOf(known *catalog.Catalog, key string) Purpose {
	name := known.Resolve(key).Name
	tables := append([]Purposes{commonPurposes}, rulesOf(known.Engine).Purposes...)
	for _, purpose := range purposeOrder {
		for _, table := range tables {
			if names := table[purpose]; names != nil && names.MatchString(name) {
				return purpose
			}
		}
	}
	return Speed
}

// FollowsFreeCapacity reports whether any product's suggestion for a key follows the free disk space or the exact
// amount of memory. Both move a little by themselves, the memory with each boot.
func FollowsFreeCapacity(key string) bool {
	for _, engine := range Engines() {
		if slices.Contains(rulesOf(engine).FollowFreeCapacity, key) {
			return true
		}
	}
	return false
}
