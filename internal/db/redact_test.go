package db_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
)

func TestOnlyHarmlessSettingsAreShown(t *testing.T) {
	hidden := []string{
		"primary_conninfo=host=a",
		"wsrep_sst_auth=me:pw",
		"wsrep_sst_auht=me:pw",
		"wsrep_provider_options=a=b",
		"archive_command=curl -u me:pw",
		"report_password=1234",
		"s3_secret_key=x",
		"search_path=a=1 password = pw",
		"app.source=https://me:pw@host/",
		"app.pin=1234",
		"app.id=123456789012345678901234567890",
		"myapp.licence=abc",
	}
	for _, setting := range hidden {
		name, value, _ := strings.Cut(setting, "=")
		if shown := db.RedactSetting(name, value); shown != "***" {
			t.Errorf("%s shows as %s", setting, shown)
		}
	}

	harmless := []string{
		"password_encryption=md5",
		"secure_auth=ON",
		"archive_command=(disabled)",
		"ssl_key=/etc/key",
		"work_mem=4MB",
		"new.ratio=1e-3",
		"loose-innodb-flush-method=O_DIRECT",
		"TimeZone=Etc/UTC",
		"shared_preload_libraries=a,b",
		"parameter.cpu_count=8 | 16",
		"any=''",
	}
	for _, setting := range harmless {
		name, value, _ := strings.Cut(setting, "=")
		if shown := db.RedactSetting(name, value); shown != value {
			t.Errorf("%s shows as %s", setting, shown)
		}
	}
}

func TestArgumentsAreShownWithoutTheirSecrets(t *testing.T) {
	// want is empty where the line has no secret.
	for _, test := range []struct{ line, want string }{
		{
			line: "--set=wsrep_sst_auth=me:pw --set app.x=pw --set-global=app.x=pw",
			want: "--set=wsrep_sst_auth=*** --set app.x=*** --set-global=app.x=***",
		},
		{
			line: "--env KEY=1234 OTHER=pw --env=TZ=UTC --env KEY:pw",
			want: "--env KEY=*** OTHER=*** --env=TZ=UTC --env KEY:***",
		},
		{
			line: "--vary=set.wsrep_sst_auth=pw --vary env.K=a,b --vary=env=K=pw",
			want: "--vary=set.wsrep_sst_auth=*** --vary env.K=*** --vary=env=***",
		},
		{
			line: "--vary password=pw --vary=db=mysql://u:pw@h/d",
			want: "--vary password=*** --vary=db=mysql://u:***@h/d",
		},
		{
			line: "---env=K=pw –set=a.b=pw --password pw --mysql-password=pw",
			want: "---env=K=*** –set=a.b=*** --password *** --mysql-password=***",
		},
		{line: "--vary=set.work_mem=4MB,8MB --vary mode=serial --tablespace a=b"},
	} {
		args := strings.Fields(test.line)
		var shown []string
		for i := range args {
			shown = append(shown, db.RedactArgument(args, i))
		}
		if got := strings.Join(shown, " "); got != cmp.Or(test.want, test.line) {
			t.Errorf("%s shows as %s", test.line, got)
		}
	}
}

func TestSecretsAmongArguments(t *testing.T) {
	line := []struct{ arg, secret string }{
		{arg: "--mysql-password=a&b=c", secret: "a&b=c"},
		{arg: "password"},
		{arg: "XYZ", secret: "XYZ"},
		{arg: "--password-file"},
		{arg: "file"},
		{arg: "conn"},
		{arg: "jdbc:mysql://h/d?password=XYZ&a=b", secret: "XYZ"},
	}
	var args []string
	for _, word := range line {
		args = append(args, word.arg)
	}

	for i, word := range line {
		got := ""
		if spans := db.SecretSpansOf(args, i); len(spans) > 0 {
			got = word.arg[spans[0][0]:spans[0][1]]
		}
		if got != word.secret {
			t.Errorf("in %q it hides %q, not %q", word.arg, got, word.secret)
		}
	}
}
