package db

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// expectRefusedURL fails the test unless the error for a URL has a text in it, and not the secret XYZ.
func expectRefusedURL(t *testing.T, url, want string) {
	t.Helper()
	_, err := ParseTarget(url)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "XYZ") {
		t.Errorf("%s gives %v; want a message with %q", url, err, want)
	}
}

func TestParseTarget(t *testing.T) {
	onlyH := []Host{{Name: "h"}}
	for url, want := range map[string]Target{
		"sqlite:a b.db": {Scheme: SQLite, Database: "a b.db"},
		"sqlite:///x/y?synchronous=0": {
			Scheme: SQLite, Database: "/x/y", Params: map[string]string{"synchronous": "0"},
		},
		" PostgreSQL://u@h/d\n": {Scheme: Postgres, Hosts: onlyH, User: "u", Database: "d"},
		"postgres://":           {Scheme: Postgres, Hosts: []Host{{}}},
		"postgres://u:p@ss#:+@h:5/d": {
			Scheme: Postgres, Hosts: []Host{{Name: "h", Port: 5}}, User: "u", Password: "p@ss#:+", Database: "d",
		},
		"postgres://u:a%2Fb@h/d%20e": {Scheme: Postgres, Hosts: onlyH, User: "u", Password: "a/b", Database: "d e"},
		"postgres://a:1,[::1]:2,[::2]": {
			Scheme: Postgres, Hosts: []Host{{Name: "a", Port: 1}, {Name: "::1", Port: 2}, {Name: "::2"}},
		},
		"postgres://%2Frun%2Fpg:7/d":   {Scheme: Postgres, Hosts: []Host{{Name: "/run/pg", Port: 7}}, Database: "d"},
		"postgres:///d?host=/r&port=7": {Scheme: Postgres, Hosts: []Host{{Name: "/r", Port: 7}}, Database: "d"},
		"mysql://u@t#c@h/d?tls=true": {
			Scheme: MySQL, Hosts: onlyH, User: "u@t#c", Database: "d", Params: map[string]string{"tls": "true"},
		},
		"mariadb://localhost/d?socket=/s&user=u&password=p@q": {
			Scheme: "mariadb", Hosts: []Host{{Name: "/s"}}, User: "u", Password: "p@q", Database: "d",
		},
	} {
		if want.Params == nil {
			want.Params = map[string]string{}
		}
		got, err := ParseTarget(url)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, %v; want %#v", url, got, err, want)
		}

		want.Password = ""
		again, err := ParseTarget(got.String())
		if err != nil || !reflect.DeepEqual(again, want) {
			t.Errorf("%q prints as %q, which gives %#v, %v", url, got, again, err)
		}
	}
}

func TestParseTargetNamesTheCause(t *testing.T) {
	for url, want := range map[string]string{
		"localhost":                "must have the form",
		"oracle://h/d":             `unknown scheme "oracle"`,
		"sqlite:":                  "name a file",
		"postgres://h:0/d":         "port",
		"postgres://h:65536/d":     "port",
		"postgres://a,,b/d":        "host",
		"postgres://::1/d":         "[IPv6]",
		"postgres://u:100%@h/d":    "%25",
		"postgres://u:a/b@h/d":     "where the password ends",
		"postgres://u:12?a=b@h/d":  "where the password ends",
		"postgres://h/d?sslmode":   "key=value",
		"postgres://a,b/d?host=/r": "several hosts",
	} {
		expectRefusedURL(t, url, want)
	}
}

func TestSQLiteRefusesWhatItWouldPassOver(t *testing.T) {
	for query, want := range map[string]string{
		"synchronus=off":   "the nearest is synchronous",
		"synchronous=of":   "must be one of",
		"foreign_keys=off": "cannot be off",
	} {
		expectRefusedURL(t, "sqlite:x.db?"+query, want)
	}
}

// Users paste passwords into URLs unescaped. However such a URL is read, no part of its password may come out again.
func TestNoPasswordComesOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	pieces := []string{"@", "/", "?", "#", ":", "%", "&", "=", ",", "[", "]", " ", "XYZ", "XYZ", "XYZ"}
	for range 20000 {
		password := "XYZ"
		for range random.IntN(6) {
			password += pieces[random.IntN(len(pieces))]
		}
		url := "postgres://user:" + password + "@host/db?sslmode=disable"

		target, parseErr := ParseTarget(url)
		encoded, encodeErr := json.Marshal(target)
		shown := fmt.Sprintf("%v %+v %#v %s %v %v", target, target, target, encoded, parseErr, encodeErr)
		if strings.Contains(shown, "XYZ") {
			t.Fatalf("%q shows its password in %s", url, shown)
		}

		masked := Redact("--db=" + url)
		if strings.Contains(masked, "XYZ") || !strings.Contains(masked, "@host/db") {
			t.Fatalf("%q is masked as %q", url, masked)
		}
	}
}
