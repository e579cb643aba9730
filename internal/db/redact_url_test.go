package db

import (
	"strings"
	"testing"
)

func TestAURLShowsOnlyWhatIsKnownToBeHarmless(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:mysql://h:1/d?password1=XYZ&useSSL=false&accessKey=XYZ&a=on": "jdbc:mysql://h:1/d?useSSL=false&accessKey=***&a=on",
		"jdbc:mysql://h/d?pin=1234&user=a@b&token=XYZ&XYZ":                 "jdbc:mysql://h/d?pin=***&user=a@b&token=***",
		"jdbc:mysql://h/d?useSSL=true;password=XYZ":                        "jdbc:mysql://h/d?useSSL=***",
		"jdbc:mysql://h/d?sessionVariables=sql_mode=ANSI,autocommit=0":     "jdbc:mysql://h/d?sessionVariables=sql_mode=ANSI,autocommit=0",
		"jdbc:mysql://h/d?sessionVariables=autocommit=0,app_code='XYZ'":    "jdbc:mysql://h/d?sessionVariables=***",
		"jdbc:mysql://(host=h,password=XYZ,port=1)/d":                      "jdbc:mysql://(host=h,password=***,port=1)/d",
		"jdbc:mysql://address=(host=h)(password=XYZ)/d":                    "jdbc:mysql://address=(host=h)(password=***)/d",
		"jdbc:mysql://h/d?trustCertificateKeyStoreUrl=https://u:XYZ@s/t":   "jdbc:mysql://h/d?trustCertificateKeyStoreUrl=***",
		"jdbc:postgresql://h/d?options=-c%20app.key%3DXYZ&sslpassword=XYZ": "jdbc:postgresql://h/d?options=***",
		"jdbc:db2://h:5/d:apiKey=XYZ;user=u;":                              "jdbc:db2://h:5/d:apiKey=***;user=u;",
		"jdbc:sqlserver://h;accessToken={XYZ;b=XYZ};encrypt=true":          "jdbc:sqlserver://h;accessToken=***;encrypt=true",
		"postgres://h/d?app.code=XYZ&work_mem=4MB&sslmode=require":         "postgres://h/d?app.code=***&sslmode=require&work_mem=4MB",
		"yashandb://u@h?keyStorePwd=XYZ&wallet=XYZ":                        "jdbc:yasdb://h:1688/yashandb?wallet=***&user=u",
	} {
		public, err := PublicURL(url)
		if err != nil || public != want {
			t.Errorf("%s shows as %s, %v", url, public, err)
		}
		if masked := RedactURL("--db=" + url); strings.Contains(masked, "XYZ") || !strings.HasPrefix(masked, "--db="+url[:8]) {
			t.Errorf("%s is masked as %s", url, masked)
		}
	}
}

func TestADriversMessageLosesTheSecretsOfItsURL(t *testing.T) {
	target, err := Bridge{Jars: []string{"d.jar"}}.Parse("jdbc:mysql://h/d?password1=s3cret&code=t0%20ken&useSSL=false")
	if said := target.Conceal("s3cret is wrong, and t0 ken, with useSSL=false"); err != nil || said != "*** is wrong, and ***, with useSSL=false" {
		t.Error(said, err)
	}
	again, err := target.Bridge.Parse(target.String())
	if err != nil || again.CheckHiddenValues() == nil || target.CheckHiddenValues() != nil {
		t.Errorf("%s passes for a whole URL, %v", target, err)
	}
}
