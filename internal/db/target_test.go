package db

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func server(scheme Scheme, hosts []Host, user string, password Secret, database string, params map[string]string) Target {
	return Target{Scheme: scheme, Hosts: hosts, User: user, Password: password, Database: database, Params: params}
}

func TestParseTarget(t *testing.T) {
	none := map[string]string{}
	for url, want := range map[string]Target{
		"sqlite:a b.db":                                       {Scheme: SQLite, Database: "a b.db", Params: none},
		"sqlite:///x/y?synchronous=0":                         {Scheme: SQLite, Database: "/x/y", Params: map[string]string{"synchronous": "0"}},
		" PostgreSQL://u@h/d\n":                               server(Postgres, []Host{{"h", 0}}, "u", "", "d", none),
		"postgres://":                                         server(Postgres, []Host{{}}, "", "", "", none),
		"postgres://u:p@ss#:+@h:5/d":                          server(Postgres, []Host{{"h", 5}}, "u", "p@ss#:+", "d", none),
		"postgres://u:a%2Fb@h/d%20e":                          server(Postgres, []Host{{"h", 0}}, "u", "a/b", "d e", none),
		"postgres://a:1,[::1]:2,[::2]":                        server(Postgres, []Host{{"a", 1}, {"::1", 2}, {"::2", 0}}, "", "", "", none),
		"postgres://%2Frun%2Fpg:7/d":                          server(Postgres, []Host{{"/run/pg", 7}}, "", "", "d", none),
		"postgres:///d?host=/r&port=7":                        server(Postgres, []Host{{"/r", 7}}, "", "", "d", none),
		"mysql://u@t#c@h/d?tls=true":                          server(MySQL, []Host{{"h", 0}}, "u@t#c", "", "d", map[string]string{"tls": "true"}),
		"mariadb://localhost/d?socket=/s&user=u&password=p@q": server(MariaDB, []Host{{"/s", 0}}, "u", "p@q", "d", none),
	} {
		got, err := ParseTarget(url)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, %v; want %#v", url, got, err, want)
		}
		again, err := ParseTarget(got.String())
		if want.Password = ""; err != nil || !reflect.DeepEqual(again, want) {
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
		if _, err := ParseTarget(url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want a message with %q", url, err, want)
		}
	}
}

// Users paste passwords into URLs unescaped. However that is read, no part of one may come out again.
func TestNoPasswordComesOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	pieces := []string{"@", "/", "?", "#", ":", "%", "&", "=", ",", "[", "]", " ", "XYZ", "XYZ", "XYZ"}
	for range 20000 {
		password := "XYZ"
		for range random.IntN(6) {
			password += pieces[random.IntN(len(pieces))]
		}
		url := "postgres://user:" + password + "@host/db?sslmode=disable"
		target, err := ParseTarget(url)
		encoded, encodeErr := json.Marshal(target)
		if shown := fmt.Sprintf("%v %+v %#v %s %v %v", target, target, target, encoded, err, encodeErr); strings.Contains(shown, "XYZ") {
			t.Fatalf("%q shows its password in %s", url, shown)
		}
		masked := []byte("--db=" + url)
		for _, span := range SecretSpans(string(masked)) {
			clear(masked[span[0]:span[1]])
		}
		if strings.Contains(string(masked), "XYZ") || !strings.Contains(string(masked), "@host/db") {
			t.Fatalf("%q is masked as %q", url, masked)
		}
	}
}
