package peer

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"sync"
)

// The salt and the rounds are part of the protocol: nodes that differ in either reject each other.
// Stretching matters because anyone who can reach the port learns the public key.
const (
	keySalt   = "brock cluster key 1"
	keyRounds = 200_000
)

var errWrongSecret = errors.New("the other node has a different cluster secret")

// keysBySecret spares a process that starts many nodes, as a test does, from stretching one secret again.
var keysBySecret sync.Map

func deriveKey(secret string) (ed25519.PrivateKey, error) {
	if key, ok := keysBySecret.Load(secret); ok {
		return key.(ed25519.PrivateKey), nil
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(keySalt), keyRounds, ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("derive the cluster key: %w", err)
	}
	key := ed25519.NewKeyFromSeed(seed)
	keysBySecret.Store(secret, key)
	return key, nil
}

// tlsConfig serves both ends. Names and dates in the certificate are ignored, so neither an address
// change nor a wrong clock can split a cluster: a peer is whoever signs the handshake with the key.
func tlsConfig(secret string) (*tls.Config, error) {
	key, err := deriveKey(secret)
	if err != nil {
		return nil, err
	}
	public := key.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, fmt.Errorf("make the cluster certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // VerifyConnection pins the key instead
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errWrongSecret
			}
			return nil
		},
	}, nil
}

// isWrongSecret also recognises the alert by which the other end rejects our key; crypto/tls gives
// a received alert no exported type.
func isWrongSecret(err error) bool {
	if errors.Is(err, errWrongSecret) {
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && op.Err.Error() == "tls: bad certificate"
}
