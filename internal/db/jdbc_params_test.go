package db

import (
	"fmt"
	"strings"
	"testing"
)

func TestParametersChooseTheFormOfStatements(t *testing.T) {
	for url, want := range map[string]Form{
		"postgresql://h/d":                                                    "",
		"postgresql://h/d?prepareThreshold=0":                                 AsText,
		"postgresql://h/d?preparethreshold=0":                                 "",
		"opengauss://h/d?prepareThreshold=1":                                  Prepared,
		"mogdb://h/d?prepareThreshold=1&preferQueryMode=simple":               AsText,
		"mysql://h/d?useServerPrepStmts=false":                                AsText,
		"mysql://h/d?useserverprepstmts=true":                                 "",
		"mysql://h/d?useServerPrepStmts=true&rewriteBatchedStatements=true":   Prepared,
		"mysql://h/d?useServerPrepStmts=false&useCursorFetch=true":            Prepared,
		"mariadb://h/d?useserverprepstmts=true":                               Prepared,
		"mariadb://h/d?useServerPrepStmts=true&rewriteBatchedStatements=true": AsText,
		"oceanbase://h/d?useServerPrepStmts=FALSE":                            AsText,
		"oceanbase://h/d?usePieceData=true":                                   Prepared,
	} {
		if target, err := ParseTarget("jdbc:" + url); err != nil || target.Statements != want {
			t.Errorf("%s gives %q, %v; want %q", url, target.Statements, err, want)
		}
	}
}

func TestLetterCaseCountsAsInTheDriver(t *testing.T) {
	for _, test := range []struct{ url, params, dropped string }{
		{
			url:     "mysql://h/d?useSSL=false&sessionvariables=a=1",
			params:  "map[ssl-mode:disabled]",
			dropped: "sessionvariables (the driver reads only the spelling sessionVariables)",
		},
		{url: "mariadb://h/d?sessionvariables=a=1", params: "map[a:1 ssl-mode:disabled]"},
		{
			url:     "postgresql://h/d?currentschema=s",
			params:  "map[]",
			dropped: "currentschema (the driver reads only the spelling currentSchema)",
		},
		{
			url:     "mysql://h/d?usessl=false",
			params:  "map[ssl-mode:preferred]",
			dropped: "usessl (the driver reads only the spelling useSSL)",
		},
		{url: "postgresql://h/d?sslMode=require", params: "map[sslmode:require]"},
		{url: "postgresql://h/d?SSLRootCert=ca.pem", params: "map[sslrootcert:ca.pem]"},
		{url: "oceanbase://h/d?ssl-ca=ca.pem", params: "map[ssl-ca:ca.pem ssl-mode:required]"},
	} {
		target, err := ParseTarget("jdbc:" + test.url)
		if err != nil || fmt.Sprint(target.Params) != test.params {
			t.Errorf("%s gives %v, %v; want %s", test.url, target.Params, err, test.params)
		}
		if dropped := strings.Join(target.Dropped, ", "); dropped != test.dropped {
			t.Errorf("%s leaves out %q; want %q", test.url, dropped, test.dropped)
		}
	}
}

func TestParametersThatChangeTheWorkAreRefusedWithoutTheirDriver(t *testing.T) {
	for url, want := range map[string]string{
		"postgresql://h/d?autosave=always":                                  "autosave sets a savepoint",
		"postgresql://h/d?readOnly=true":                                    "readOnly",
		"postgresql://h/d?prepareThreshold=100000":                          "in mid-run",
		"postgresql://h/d?targetServerType=preferSecondary":                 "targetServerType",
		"postgresql://h/d?gssEncMode=require":                               "GSSAPI",
		"postgresql://h/d?sslfactory=org.x.SingleCertValidatingFactory":     "sslfactory",
		"postgresql://h/d?ssl=true&sslhostnameverifier=org.x.Verifier":      "sslhostnameverifier is a setting for TLS",
		"opengauss://h/d?autoBalance=priority1":                             "autoBalance",
		"mysql://h/d?useCompression=true":                                   "compresses",
		"mysql://h/d?socksProxyHost=proxy":                                  "another way",
		"mysql://h/d?password=XYZ&password2=XYZ":                            "several factors",
		"mysql://h/d?sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=file:/t": "trust store",
		"mysql://h/d?clientcertificatekeystoreurl=file:/k":                  "key store",
		"mysql://h/d?tlsCiphersuites=TLS_AES_128_GCM_SHA256":                "setting for TLS",
		"mariadb://h/d?useSsl=true&trustStore=/t&trustStorePassword=XYZ":    "trust store",
		"oceanbase://h/d?serverRsaPublicKeyFile=key.pem":                    "pins",
	} {
		expectRefusedURL(t, "jdbc:"+url, want)
		if target, err := anyJar.Parse("jdbc:" + url); err != nil || target.Hosts[0].Name != "h" {
			t.Errorf("through its driver, %s gives %v", url, err)
		}
	}
}

func TestParametersThatChangeNothingAreTaken(t *testing.T) {
	for _, url := range []string{
		"postgresql://h/d?autosave=never&readOnly=false&tcpNoDelay=true&gssEncMode=disable" +
			"&batchMode=on&fetchsize=10&binaryTransfer=true",
		"mysql://h/d?useSSL=false&useCompression=false&enabledTLSProtocols=TLSv1.2" +
			"&allowPublicKeyRetrieval=true&socketTimeout=9",
	} {
		if _, err := ParseTarget("jdbc:" + url); err != nil {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestADriverMustVerifyTheCAThatItIsGiven(t *testing.T) {
	for url, verifies := range map[string]bool{
		"postgresql://h/d?sslrootcert=a":                                       false,
		"postgresql://h/d?sslrootcert=a&sslmode=require":                       false,
		"postgresql://h/d?sslrootcert=a&sslMode=verify-ca":                     false,
		"postgresql://h/d?sslRootCert=a&sslmode=verify-ca":                     false,
		"postgresql://h/d?sslrootcert=a&ssl&sslfactory=x.NonValidatingFactory": false,
		"postgresql://h/d?sslrootcert=a&sslmode=verify-ca":                     true,
		"postgresql://h/d?sslrootcert=a&ssl=true":                              true,
		"mysql://h/d?trustCertificateKeyStoreUrl=file:a&sslMode=REQUIRED":      false,
		"mysql://h/d?serverSslCert=a&sslMode=VERIFY_CA":                        false,
		"mysql://h/d?trustCertificateKeyStoreUrl=file:a&sslMode=VERIFY_CA":     true,
		"mariadb://h/d?serverSslCert=a":                                        false,
		"mariadb://h/d?serverSslCert=a&useSsl=true&trustServerCertificate":     false,
		"mariadb://h/d?serverSslCert=a&useSsl=true":                            true,
	} {
		if _, err := anyJar.Parse("jdbc:" + url); (err == nil) != verifies {
			t.Errorf("%s gives %v", url, err)
		}
	}
}
