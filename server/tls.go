package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"
)

// certificateCheckInterval is the least time between two looks at the files.
const certificateCheckInterval = time.Second

// LoadTLS returns a Config.TLS that serves the certificate in two PEM files, or nil if
// neither is named. When the files change, new connections get the new certificate.
// Files that do not make a pair, as in the middle of a renewal, leave the last good one in use.
func LoadTLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, errors.New("--tls-cert and --tls-key go together; give both or neither")
	}
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	if err := c.load(); err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}, nil
}

// certificate compares contents and not times, so it sees a rewrite, a rename and a moved symbolic link alike.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu              sync.Mutex
	current         *tls.Certificate
	certPEM, keyPEM []byte
	checkedAt       time.Time
	lastFailure     string
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.checkedAt) >= certificateCheckInterval {
		if err := c.load(); err == nil {
			c.lastFailure = ""
		} else if err.Error() != c.lastFailure {
			c.lastFailure = err.Error()
			c.log.Warn("the earlier TLS certificate stays in use", "error", err)
		}
	}
	return c.current, nil
}

func (c *certificate) load() error {
	c.checkedAt = time.Now()
	certPEM, err := os.ReadFile(c.certFile)
	if err != nil {
		return fmt.Errorf("--tls-cert must name a readable PEM certificate: %w", err)
	}
	keyPEM, err := os.ReadFile(c.keyFile)
	if err != nil {
		if strings.Contains(c.keyFile, "PRIVATE KEY-") {
			// The error would quote the key.
			return errors.New("--tls-key takes the path of a file, not the key itself")
		}
		return fmt.Errorf("--tls-key must name a readable PEM private key: %w", err)
	}
	if c.current != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return fmt.Errorf("--tls-cert %s and --tls-key %s are not a certificate and its key: %w", c.certFile, c.keyFile, err)
	}
	c.current = &pair
	c.certPEM, c.keyPEM = certPEM, keyPEM
	if expires := pair.Leaf.NotAfter; time.Now().After(expires) {
		c.log.Warn("the TLS certificate has expired, and clients will refuse it", "file", c.certFile, "expired", expires)
	} else {
		c.log.Info("TLS certificate loaded", "file", c.certFile, "expires", expires)
	}
	return nil
}
