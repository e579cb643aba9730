package postgres

import (
	"strings"
	"testing"
)

const (
	tenThousand  = "\x00\x00\x27\x10"
	sha256Method = "\x00\x00\x00\x02"
	sm3Method    = "\x00\x00\x00\x03"
	sha256Salt   = "3458fe51abe962f7b6011a1d73fc14edf50539fae89fb9dda75fbb642d9859bf"
	sm3Salt      = "5ae737626add65f8da1b063104a6c4e2dc25b7343d8512a74826dc5b5e3e5188"
)

// The answers are those in the tests of the vendor's Go driver. Its token for SM3 is no hexadecimal digits, which it
// reads as all ones.
func TestKnownAnswers(t *testing.T) {
	for _, test := range []struct {
		request                   uint32
		password, challenge, want string
	}{
		{
			request:   askSM3,
			password:  "sm3@abc123",
			challenge: sm3Method + sm3Salt + "ffffffff" + tenThousand,
			want:      "009f844c1980f501c66c68412b0abcb5ae176de32ffbbbae970b829221cd0c08",
		},
		{
			request:   askSHA256,
			password:  "sha256@abc123",
			challenge: sha256Method + sha256Salt + "2cf71f10" + tenThousand,
			want:      "f5213af93974ae3f0a3eedba7b0ef27796bcd4d84bb737d9c35fce54fcfe28fd",
		},
	} {
		keys := keyring{password: test.password}
		got, err := keys.prove(test.request, []byte(test.challenge))
		if got != test.want {
			t.Errorf("request %d: got %s, %v", test.request, got, err)
		}
	}
}

// The vendor's Go driver can log in to no server this way: it cuts the digest's 32 digits to 16. The half that is left
// still shows that both digest the same text, as it is stored without a count of iterations. The module in witness/
// checks that the driver gives this half.
func TestMD5SHA256AsFarAsTheVendorsDriverGoes(t *testing.T) {
	const md5Salt, vendorsHalf = "\x01\x7f\x80\xff", "md5bd4a4e18de6bb786"
	keys := keyring{password: "witness18"}
	got, err := keys.proveMD5([]byte(sha256Salt+md5Salt), hashFormats[1])
	if !strings.HasPrefix(got, vendorsHalf) {
		t.Errorf("got %s, %v, which should begin with %s", got, err, vendorsHalf)
	}
}

func TestMalformedRequestsAreNotAnswered(t *testing.T) {
	head := sha256Method + strings.Repeat("a", saltSize+tokenSize)
	for flaw, challenge := range map[string]string{
		"nothing":             "",
		"no iterations":       head,
		"zero iterations":     head + "\x00\x00\x00\x00",
		"too many iterations": head + "\xff\xff\xff\xff",
		"extra bytes":         head + tenThousand + "more",
		"a wrong salt":        strings.Replace(head, "a", "z", 1) + tenThousand,
		"a wrong token":       head[:len(head)-1] + "z" + tenThousand,
	} {
		keys := keyring{password: "secret"}
		if proof, err := keys.prove(askSHA256, []byte(challenge)); err == nil {
			t.Errorf("a request with %s was answered with %s", flaw, proof)
		}
	}
}
