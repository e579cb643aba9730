package postgres

import (
	"encoding/hex"
	"strings"
	"testing"

	vendor "gitee.com/opengauss/openGauss-connector-go-pq"
)

const tenThousand = "\x00\x00\x27\x10"

// The answers are those in the tests of the vendor's Go driver. Its token for SM3 is no hexadecimal digits, which it
// reads as all ones.
func TestKnownAnswers(t *testing.T) {
	for _, test := range []struct {
		request              uint32
		password, body, want string
	}{
		{askSM3, "sm3@abc123", "\x00\x00\x00\x03" + "5ae737626add65f8da1b063104a6c4e2dc25b7343d8512a74826dc5b5e3e5188" + "ffffffff" + tenThousand,
			"009f844c1980f501c66c68412b0abcb5ae176de32ffbbbae970b829221cd0c08"},
		{askSHA256, "sha256@abc123", "\x00\x00\x00\x02" + "3458fe51abe962f7b6011a1d73fc14edf50539fae89fb9dda75fbb642d9859bf" + "2cf71f10" + tenThousand,
			"f5213af93974ae3f0a3eedba7b0ef27796bcd4d84bb737d9c35fce54fcfe28fd"},
	} {
		if got, err := (&keyring{password: test.password}).prove(test.request, []byte(test.body)); got != test.want {
			t.Errorf("request %d: got %s, %v", test.request, got, err)
		}
	}
}

// That driver can log in to no server this way: it cuts the digest's 32 digits to 16, and turns those into digits again.
// The half that is left still shows that both digest the same text, as it is stored without a count of iterations.
// The password is one whose keys have no byte below 16, which the driver pads on the wrong side.
func TestMD5SHA256AsFarAsTheVendorsDriverGoes(t *testing.T) {
	const password, salt, md5Salt = "witness18", "3458fe51abe962f7b6011a1d73fc14edf50539fae89fb9dda75fbb642d9859bf", "\x01\x7f\x80\xff"
	half, err := hex.DecodeString(string(vendor.Md5Sha256encode(password, salt, []byte(md5Salt))))
	if err != nil || len(half) != 16 {
		t.Fatalf("the vendor's driver gives %q, %v", half, err)
	}
	if got, err := (&keyring{password: password}).proveMD5([]byte(salt+md5Salt), hashFormats[1]); !strings.HasPrefix(got, "md5"+string(half)) {
		t.Errorf("got %s, %v, which should begin with md5%s", got, err, half)
	}
}

func TestMalformedRequestsAreNotAnswered(t *testing.T) {
	head := "\x00\x00\x00\x02" + strings.Repeat("a", saltSize+tokenSize)
	for _, body := range []string{"", head, head + "\x00\x00\x00\x00", head + "\xff\xff\xff\xff", head + tenThousand + "more",
		strings.Replace(head, "a", "z", 1) + tenThousand, head[:len(head)-1] + "z" + tenThousand} {
		if proof, err := (&keyring{password: "secret"}).prove(askSHA256, []byte(body)); err == nil {
			t.Errorf("%q was answered with %s", body, proof)
		}
	}
}
