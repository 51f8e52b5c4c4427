// Package standardwebhooks is the symmetric signature of Standard Webhooks, which a push makes and a hook can verify.
package standardwebhooks

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
)

// The headers, in canonical form. The timestamp is in Unix seconds, and signatures are separated by spaces.
const (
	IDHeader        = "Webhook-Id"
	TimestampHeader = "Webhook-Timestamp"
	SignatureHeader = "Webhook-Signature"
)

// Scheme begins each signature.
const Scheme = "v1,"

const secretPrefix = "whsec_"

// NewSecret returns a random secret.
func NewSecret() string {
	var key [32]byte
	_, _ = rand.Read(key[:]) // It never fails.
	return secretPrefix + base64.StdEncoding.EncodeToString(key[:])
}

// Key returns the bytes that a secret stands for. Its error quotes none of the secret.
func Key(secret string) ([]byte, error) {
	encoded := strings.TrimRight(strings.TrimPrefix(secret, secretPrefix), "=")
	key, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, errors.New("a Standard Webhooks secret is whsec_ and then base64; check that it was copied whole")
	}
	return key, nil
}

// Prefix is what is signed before the body.
func Prefix(id, timestamp string) string { return id + "." + timestamp + "." }

// Sign returns one signature of the header.
func Sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(Prefix(id, timestamp)))
	mac.Write(body)
	return Scheme + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
