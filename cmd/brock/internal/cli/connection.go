package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	brock "github.com/brocklog/brock/clients/go"
)

const (
	// briefRetry rides out an election or a server that is still starting, and yet reports a wrong URL soon.
	briefRetry = 3 * time.Second
	// patientRetry is for long work on a server that has already answered.
	patientRetry = time.Minute
	// maxConnections is how many requests a command may have under way.
	maxConnections = 1024
)

// connection is the flags that say how to reach a server.
type connection struct {
	urls, tokenFile, caFile string
	retryFor                durationFlag
}

func (c *connection) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.urls, "url", brock.DefaultURL, "the server's `URL`, or those of several nodes with commas between them")
	flags.StringVar(&c.tokenFile, "token-file", "", "read BROCK_TOKEN from this `file`")
	flags.StringVar(&c.caFile, "ca-file", "", "trust the certificate authorities in this PEM `file`")
	flags.Var(&c.retryFor, "retry-for", "how long to retry a request (default 3s; 1m once produce or consume has begun)")
}

// connect returns a client. retryFor applies unless the user chose a time.
func (c *connection) connect(retryFor time.Duration, onRetry func(error)) (client *brock.Client, err error) {
	cfg := brock.Config{RetryFor: retryFor, OnRetry: onRetry}
	if c.retryFor.given {
		cfg.RetryFor = cmp.Or(c.retryFor.value, -1)
	}
	for url := range strings.SplitSeq(c.urls, ",") {
		url = strings.TrimSpace(url)
		if url != "" && !strings.Contains(url, "://") {
			url = "http://" + url
		}
		cfg.URLs = append(cfg.URLs, url)
	}
	cfg.Token, err = c.token()
	if err != nil {
		return nil, err
	}
	cfg.HTTPClient, err = c.httpClient()
	if err != nil {
		return nil, err
	}
	client, err = brock.New(cfg)
	return client, withStatus(exitUsage, err)
}

func (c *connection) token() (string, error) {
	if c.tokenFile == "" {
		return strings.TrimSpace(os.Getenv("BROCK_TOKEN")), nil
	}
	text, err := readTextFile(c.tokenFile)
	if err != nil {
		return "", usageError("--token-file: %w", err)
	}
	token := strings.TrimSpace(string(text))
	if token == "" {
		return "", usageError("--token-file: %s is empty", c.tokenFile)
	}
	return token, nil
}

// readTextFile also reads what Windows saves: UTF-8 or UTF-16 with a byte-order mark.
func readTextFile(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
}

func (c *connection) httpClient() (*http.Client, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: maxConnections,
		IdleConnTimeout:     30 * time.Second,
	}
	if c.caFile != "" {
		text, err := readTextFile(c.caFile)
		if err != nil {
			return nil, usageError("--ca-file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(text) {
			return nil, usageError("--ca-file: %s holds no PEM certificate", c.caFile)
		}
	}
	// Following a redirect would turn a POST into a GET whose 200 looks like an acknowledgement.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}, nil
}
