package db

import (
	"strings"
	"testing"
)

func TestAURLShowsOnlyWhatIsKnownToBeHarmless(t *testing.T) {
	for _, test := range []struct{ url, want string }{
		{
			url:  "jdbc:mysql://h:1/d?password1=XYZ&useSSL=false&accessKey=XYZ&a=on",
			want: "jdbc:mysql://h:1/d?useSSL=false&accessKey=***&a=on",
		},
		{url: "jdbc:mysql://h/d?pin=1234&user=a@b&token=XYZ&XYZ", want: "jdbc:mysql://h/d?pin=***&user=a@b&token=***"},
		{url: "jdbc:mysql://h/d?useSSL=true;password=XYZ", want: "jdbc:mysql://h/d?useSSL=***"},
		{
			url:  "jdbc:mysql://h/d?sessionVariables=sql_mode=ANSI,autocommit=0",
			want: "jdbc:mysql://h/d?sessionVariables=sql_mode=ANSI,autocommit=0",
		},
		{
			url:  "jdbc:mysql://h/d?sessionVariables=autocommit=0,app_code='XYZ'",
			want: "jdbc:mysql://h/d?sessionVariables=***",
		},
		{url: "jdbc:mysql://(host=h,password=XYZ,port=1)/d", want: "jdbc:mysql://(host=h,password=***,port=1)/d"},
		{url: "jdbc:mysql://address=(host=h)(password=XYZ)/d", want: "jdbc:mysql://address=(host=h)(password=***)/d"},
		{
			url:  "jdbc:mysql://h/d?trustCertificateKeyStoreUrl=https://u:XYZ@s/t",
			want: "jdbc:mysql://h/d?trustCertificateKeyStoreUrl=***",
		},
		{
			url:  "jdbc:postgresql://h/d?options=-c%20app.key%3DXYZ&sslpassword=XYZ",
			want: "jdbc:postgresql://h/d?options=***",
		},
		{url: "jdbc:db2://h:5/d:apiKey=XYZ;user=u;", want: "jdbc:db2://h:5/d:apiKey=***;user=u;"},
		{
			url:  "jdbc:sqlserver://h;accessToken={XYZ;b=XYZ};encrypt=true",
			want: "jdbc:sqlserver://h;accessToken=***;encrypt=true",
		},
		{
			url:  "postgres://h/d?app.code=XYZ&work_mem=4MB&sslmode=require",
			want: "postgres://h/d?app.code=***&sslmode=require&work_mem=4MB",
		},
		{url: "yashandb://u@h?keyStorePwd=XYZ&wallet=XYZ", want: "jdbc:yasdb://h:1688/yashandb?wallet=***&user=u"},
	} {
		public, err := PublicURL(test.url)
		if err != nil || public != test.want {
			t.Errorf("%s shows as %s, %v", test.url, public, err)
		}
		masked := RedactURL("--db=" + test.url)
		if strings.Contains(masked, "XYZ") || !strings.HasPrefix(masked, "--db="+test.url[:8]) {
			t.Errorf("%s is masked as %s", test.url, masked)
		}
	}
}

func TestADriversMessageLosesTheSecretsOfItsURL(t *testing.T) {
	target, err := anyJar.Parse("jdbc:mysql://h/d?password1=s3cret&code=t0%20ken&useSSL=false")
	if err != nil {
		t.Fatal(err)
	}
	said := target.Conceal("s3cret is wrong, and t0 ken, with useSSL=false")
	if said != "*** is wrong, and ***, with useSSL=false" {
		t.Errorf("the message is shown as %q", said)
	}

	if err := target.CheckHiddenValues(); err != nil {
		t.Errorf("the whole URL gives %v", err)
	}
	copied, err := anyJar.Parse(target.String())
	if err != nil || copied.CheckHiddenValues() == nil {
		t.Errorf("%s passes for a whole URL, %v", target, err)
	}
}

func TestAMessageLosesThePasswordOfATargetWithoutADriver(t *testing.T) {
	target := Target{Scheme: Postgres, Password: "s3cret"}
	if said := target.Conceal("s3cret is wrong"); said != "*** is wrong" {
		t.Errorf("the message is shown as %q", said)
	}
}
