package postgres

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	"github.com/emmansun/gmsm/sm3"
)

// openGauss's requests for a password. PostgreSQL has since given the first two numbers to SASL.
const (
	askSHA256    = 10
	askMD5SHA256 = 11
	askSM3       = 13
)

// The sizes of the fields of those requests. The salt and the token are hexadecimal digits.
const (
	methodSize     = 4
	saltSize       = 64
	tokenSize      = 8
	iterationsSize = 4
	md5SaltSize    = 4
)

// maxIterations takes some seconds, and is the most that openGauss accepts in a password that comes hashed.
const maxIterations = 10_000_000

// hashFormat is a way in which openGauss may have stored a password. The md5_sha256 request does not say which.
type hashFormat struct {
	iterations int
	suffix     string // the iterations, as the stored text spells them
}

var hashFormats = [...]hashFormat{
	{iterations: 10000, suffix: "ecdfecefade"}, // what the server stores by default
	{iterations: 2048},                         // what the vendor's JDBC driver assumes
}

var errChallenge = errors.New("the server asks for the password in a form that is neither PostgreSQL's nor openGauss's")

// keyring proves that it knows a password. It keeps the last key, since deriving one is slow by design and every
// terminal needs the same.
type keyring struct {
	password string

	mutex      sync.Mutex
	salt       string
	iterations int
	key        []byte
}

// keys returns the client's and the server's key, as in RFC 5802.
func (k *keyring) keys(hexSalt []byte, iterations int) (client, server []byte, err error) {
	if iterations < 1 || iterations > maxIterations {
		return nil, nil, fmt.Errorf("the server asks for the password to be hashed %d times, and dbdyno does 1 to %d;"+
			" lower auth_iteration_count, and set the password again", iterations, maxIterations)
	}
	salt, err := hex.AppendDecode(nil, hexSalt)
	if err != nil {
		return nil, nil, errChallenge
	}

	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.salt != string(hexSalt) || k.iterations != iterations {
		key, err := pbkdf2.Key(sha1.New, k.password, salt, iterations, sha256.Size)
		if err != nil {
			return nil, nil, err
		}
		k.salt = string(hexSalt)
		k.iterations = iterations
		k.key = key
	}
	client = sign(k.key, []byte("Client Key"))
	server = sign(k.key, []byte("Sever Key")) // misspelt as in the server
	return client, server, nil
}

func sign(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}

// prove answers a request for sha256 or SM3, which differ in one digest.
func (k *keyring) prove(request uint32, challenge []byte) (string, error) {
	const saltAt = methodSize
	const tokenAt = saltAt + saltSize
	const iterationsAt = tokenAt + tokenSize
	if len(challenge) != iterationsAt+iterationsSize {
		return "", errChallenge
	}
	token, err := hex.AppendDecode(nil, challenge[tokenAt:iterationsAt])
	if err != nil {
		return "", errChallenge
	}
	iterations := int(binary.BigEndian.Uint32(challenge[iterationsAt:]))
	clientKey, _, err := k.keys(challenge[saltAt:tokenAt], iterations)
	if err != nil {
		return "", err
	}

	storedKey := sha256.Sum256(clientKey)
	if request == askSM3 {
		storedKey = sm3.Sum(clientKey)
	}
	proof := make([]byte, len(clientKey))
	subtle.XORBytes(proof, clientKey, sign(storedKey[:], token))
	return hex.EncodeToString(proof), nil
}

// proveMD5 answers a request for md5_sha256, with a digest of the text that the server has stored.
func (k *keyring) proveMD5(challenge []byte, format hashFormat) (string, error) {
	if len(challenge) != saltSize+md5SaltSize {
		return "", errChallenge
	}
	salt, md5Salt := challenge[:saltSize], challenge[saltSize:]
	clientKey, serverKey, err := k.keys(salt, format.iterations)
	if err != nil {
		return "", err
	}
	stored := fmt.Appendf(nil, "%s%x%x%s", salt, serverKey, sha256.Sum256(clientKey), format.suffix)
	digest := md5.Sum(append(stored, md5Salt...))
	return fmt.Sprintf("md5%x", digest), nil
}
