package opengauss

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/emmansun/gmsm/sm3"
)

// maxFailedLogins is the default of failed_login_attempts.
const maxFailedLogins = 10

// The codes of the requests for authentication.
const (
	requestNone      = 0
	requestMD5       = 5
	requestSHA256    = 10
	requestMD5SHA256 = 11
	requestSM3       = 13
)

// The codes with which a request says how the password is stored.
const (
	storedAsSHA256 = 2
	storedAsSM3    = 3
)

// account is a row of pg_authid.
type account struct {
	password             string // only for logging in to PostgreSQL
	md5                  string
	salt                 string
	serverKey, storedKey []byte
	failures             int
}

func randomBytes(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b)
	return b
}

func hmacSHA256(key []byte, message string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(message))
	return h.Sum(nil)
}

func md5Hex(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }

func storedKeyOf(clientKey []byte, stored Method) []byte {
	sum := sha256.Sum256(clientKey)
	if stored == SM3 {
		sum = sm3.Sum(clientKey)
	}
	return sum[:]
}

func (s *StandIn) addAccount(user, password string) {
	// A count beyond this bound is only ever announced, for a client to refuse.
	iterations := min(s.options.Iterations, 1_000_000)
	if s.options.Stored == Bare {
		iterations = 2048
	}
	serverLabel := "Sever Key" // misspelt as in the server
	if s.options.Stored == SM3 {
		serverLabel = "Server Key"
	}
	salt := randomBytes(32)
	key, _ := pbkdf2.Key(sha1.New, password, salt, iterations, 32)

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.accounts[user] != nil {
		return
	}
	s.accounts[user] = &account{
		password:  password,
		md5:       md5Hex(password + user),
		salt:      hex.EncodeToString(salt),
		serverKey: hmacSHA256(key, serverLabel),
		storedKey: storedKeyOf(hmacSHA256(key, "Client Key"), s.options.Stored),
	}
}

// storedText returns rolpassword without its prefix. It ends in the iterations, whose digits are added to the letters
// of a fixed word.
func (s *StandIn) storedText(a *account) string {
	text := fmt.Sprintf("%s%x%x", a.salt, a.serverKey, a.storedKey)
	if s.options.Stored == Bare {
		return text
	}
	suffix := []byte("ecdfdcefade")
	rest := s.options.Iterations
	for i := 0; rest > 0; i++ {
		suffix[i] += byte(rest % 10)
		rest /= 10
	}
	return text + string(suffix)
}

// challenge is a request for the password, and the test of the answer.
type challenge struct {
	method  string
	request []byte
	accepts func(answer string) bool
}

// fakeAccount returns what an unknown user is challenged with, so that the client cannot tell that it is unknown.
func (s *StandIn) fakeAccount(protocol int) (a *account, stored Method) {
	a = &account{
		md5:       string(randomBytes(32)),
		salt:      hex.EncodeToString(randomBytes(32)),
		serverKey: randomBytes(32),
		storedKey: randomBytes(32),
	}
	switch {
	case protocol == protocolPostgres:
		return a, MD5
	case s.options.Stored == SM3:
		return a, SM3
	default:
		return a, SHA256
	}
}

// newChallenge follows sendAuthRequest in openGauss's source. The account is nil for an unknown user.
func (s *StandIn) newChallenge(a *account, protocol int) challenge {
	hba, stored := s.options.HBA, s.options.Stored
	if a == nil {
		a, stored = s.fakeAccount(protocol)
	}
	token := string(randomBytes(4))

	switch {
	case hba == MD5 && (stored == SHA256 || stored == Bare):
		return challenge{
			method:  "md5_sha256",
			request: append(uint32Bytes(requestMD5SHA256), a.salt+token...),
			accepts: func(answer string) bool { return answer == "md5"+md5Hex(s.storedText(a)+token) },
		}
	case hba == SM3 || stored == SM3:
		return challenge{
			method:  "sm3",
			request: slices.Concat(uint32Bytes(requestSM3), uint32Bytes(storedAsSM3), s.keyRequest(a, token, protocol)),
			accepts: func(answer string) bool { return hba == stored && a.acceptsProof(answer, token, SM3) },
		}
	case hba == MD5 || stored == MD5 || (stored == Both && protocol == protocolPostgres):
		return challenge{
			method:  "md5",
			request: append(uint32Bytes(requestMD5), token...),
			accepts: func(answer string) bool { return answer == "md5"+md5Hex(a.md5+token) },
		}
	default:
		codes := append(uint32Bytes(requestSHA256), uint32Bytes(storedAsSHA256)...)
		return challenge{
			method:  "sha256",
			request: append(codes, s.keyRequest(a, token, protocol)...),
			accepts: func(answer string) bool { return a.acceptsProof(answer, token, SHA256) },
		}
	}
}

// keyRequest returns the part of a request that sha256 and sm3 have in common.
func (s *StandIn) keyRequest(a *account, token string, protocol int) []byte {
	request := fmt.Appendf(nil, "%s%x", a.salt, token)
	switch protocol {
	case protocolPostgres:
		return hex.AppendEncode(request, hmacSHA256(a.serverKey, token))
	case protocolFixedIterations:
		return request
	default:
		return append(request, uint32Bytes(s.options.Iterations)...)
	}
}

func (a *account) acceptsProof(answer, token string, stored Method) bool {
	proof, err := hex.DecodeString(answer)
	if err != nil || len(proof) != sha256.Size {
		return false
	}
	clientKey := make([]byte, len(proof))
	subtle.XORBytes(clientKey, proof, hmacSHA256(a.storedKey, token))
	return hmac.Equal(storedKeyOf(clientKey, stored), a.storedKey)
}

// authenticate asks a client for its password, and returns the user's password for PostgreSQL.
func (s *StandIn) authenticate(client *peer, user string, login Login) (string, error) {
	s.mutex.Lock()
	a := s.accounts[user]
	s.mutex.Unlock()
	login, err := s.askForPassword(client, a, login)

	s.mutex.Lock()
	defer s.mutex.Unlock()
	locked := a != nil && a.failures >= maxFailedLogins
	login.Accepted = login.Accepted && !locked
	s.logins = append(s.logins, login)
	switch {
	case login.Accepted:
		a.failures = 0
		return a.password, nil
	case err != nil:
		return "", err
	case locked:
		return "", newError("28000", "The account has been locked.")
	case a != nil && login.Answered:
		a.failures++
	}
	return "", newError("28P01", "Invalid username/password,login denied.")
}

// askForPassword returns the login with its method and its outcome.
func (s *StandIn) askForPassword(client *peer, a *account, login Login) (Login, error) {
	if s.options.HBA == Trust {
		login.Method = "trust"
		login.Answered = true
		login.Accepted = a != nil
		return login, nil
	}

	c := s.newChallenge(a, login.Protocol)
	login.Method = c.method
	client.send(msgAuthentication, c.request)
	if err := client.Flush(); err != nil {
		return login, err
	}
	kind, body, err := client.receive()
	if err != nil {
		return login, err
	}

	answer, surplus := cutString(string(body))
	login.Answered = kind == msgPassword
	login.Accepted = login.Answered && surplus == "" && c.accepts(answer)
	return login, nil
}
