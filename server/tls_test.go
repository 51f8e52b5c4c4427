package server

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brocklog/brock/cluster"
)

// writeCertificate makes a self-signed certificate for loopback.
func writeCertificate(t *testing.T, certFile, keyFile string) *x509.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	cert, parseErr := x509.ParseCertificate(der)
	if err := errors.Join(certErr, keyErr, parseErr,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return cert
}

func TestCertificateReloads(t *testing.T) {
	dir := t.TempDir()
	certFile, keyFile, spare := filepath.Join(dir, "cert"), filepath.Join(dir, "key"), filepath.Join(dir, "spare")
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		first := writeCertificate(t, certFile, keyFile)
		config, err := LoadTLS(certFile, keyFile, slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil {
			t.Fatal(err)
		}
		serves := func(want *x509.Certificate, when string) {
			time.Sleep(certificateCheckInterval)
			if got, err := config.GetCertificate(nil); err != nil || !got.Leaf.Equal(want) {
				t.Errorf("%s: the wrong certificate is served (%v)", when, err)
			}
		}
		second := writeCertificate(t, certFile, spare)
		serves(first, "halfway through a renewal")
		serves(first, "still halfway")
		if n := strings.Count(log.String(), "stays in use"); n != 1 {
			t.Errorf("want one warning, got:\n%s", &log)
		}
		if err := os.Rename(spare, keyFile); err != nil {
			t.Fatal(err)
		}
		serves(second, "after the renewal")
	})
}

func TestBadCertificateFilesAreNamed(t *testing.T) {
	dir := t.TempDir()
	cert, key, absent := filepath.Join(dir, "cert"), filepath.Join(dir, "key"), filepath.Join(dir, "absent")
	writeCertificate(t, cert, key)
	keyPEM, _ := os.ReadFile(key)
	for _, c := range [][3]string{
		{cert, "", "give both"}, {absent, key, "--tls-cert must name"}, {cert, absent, absent},
		{key, cert, "not a certificate and its key"}, {cert, string(keyPEM), "not the key itself"},
	} {
		if _, err := LoadTLS(c[0], c[1], slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want it to say %q", err, c[2])
		}
	}
}

func TestHTTP2(t *testing.T) {
	t.Parallel()
	certFile, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	roots := x509.NewCertPool()
	roots.AddCert(writeCertificate(t, certFile, keyFile))
	secure, err := LoadTLS(certFile, keyFile, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for scheme, config := range map[string]*tls.Config{"https": secure, "http": nil} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			node := startSite(t, 1, func(c *settings, _ *cluster.Config) { c.TLS, c.ClientTimeout = config, 2*time.Second }).nodes[0]
			transport := &http.Transport{
				TLSClientConfig: &tls.Config{RootCAs: roots}, Protocols: new(http.Protocols),
				HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
			}
			transport.Protocols.SetHTTP2(true)
			transport.Protocols.SetUnencryptedHTTP2(true)
			defer transport.CloseIdleConnections()
			send := func(method, path, body, accept string, status int) io.Reader {
				t.Helper()
				request, _ := http.NewRequestWithContext(t.Context(), method,
					scheme+strings.TrimPrefix(node.url, "http")+"/v1/topics/"+path, strings.NewReader(body))
				request.Header.Set("Accept", accept)
				answer, err := transport.RoundTrip(request)
				if err != nil || answer.StatusCode != status || answer.ProtoMajor != 2 {
					t.Fatalf("%s %s: got %+v, %v", method, path, answer, err)
				}
				return answer.Body
			}
			send("PUT", "quiet", "", "", 201)
			send("PUT", "large", "", "", 201)
			send("POST", "large/records", `{"value":"`+strings.Repeat("x", 900_000)+`"}`, "", 200)
			if refusal, err := io.ReadAll(send("POST", "large/records", strings.Repeat(" ", 17<<20), "", 413)); err != nil || len(refusal) == 0 {
				t.Errorf("the refusal of a large body is %q, %v", refusal, err)
			}

			// On one connection, an answer that is not read is dropped, and a stream that was idle for longer lives on.
			idle := bufio.NewScanner(send("GET", "quiet/records", "", "text/event-stream", 200))
			stalled := send("GET", "large/records", "", "text/event-stream", 200)
			eventually(t, "the stalled stream is dropped", func() bool { return node.broker.Usage().Waits == 1 })
			if _, err := io.ReadAll(stalled); err == nil {
				t.Error("the stalled stream ended as if it were whole")
			}
			send("POST", "quiet/records", `{"value":"awake"}`, "", 200)
			for !strings.Contains(idle.Text(), "awake") {
				if !idle.Scan() {
					t.Fatalf("the idle stream ended: %v", idle.Err())
				}
			}
		})
	}
}
