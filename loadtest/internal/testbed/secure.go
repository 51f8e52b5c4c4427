package testbed

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// SecureBrock starts a single node that speaks TLS and asks for a token, and waits until it is ready.
func (b *Bed) SecureBrock(ctx context.Context, binary string) (*Server, error) {
	certFile, keyFile := filepath.Join(b.Dir, "cert.pem"), filepath.Join(b.Dir, "key.pem")
	trust, err := writeCertificate(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	token := rand.Text() + rand.Text()
	servers, err := b.startBrock(ctx, binary, 1, "BROCK_TLS_CERT="+certFile, "BROCK_TLS_KEY="+keyFile, "BROCK_ADMIN_TOKEN="+token)
	if err != nil {
		return nil, err
	}
	s := servers[0]
	s.TLS = trust
	s.AdminToken = token
	return s, s.Ready(ctx)
}

// writeCertificate makes one for the loopback address, and returns what a client needs to trust it.
func writeCertificate(certFile, keyFile string) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour)}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyBytes, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})
	trust := &tls.Config{ServerName: "127.0.0.1", RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(certPEM)
	return trust, errors.Join(os.WriteFile(certFile, certPEM, 0o600), os.WriteFile(keyFile, keyPEM, 0o600))
}
