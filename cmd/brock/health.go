package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

// healthTimeout outlasts the 5 s in which a node with no majority says so.
const healthTimeout = 6 * time.Second

func newHealth() *cobra.Command {
	var listen, tlsCert string
	var live bool
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if the server on this machine is ready",
		Long: "Ask the server on this machine whether it is ready, where there is no curl, as in the container image.\n" +
			"It finds the server by the same flags and variables as serve, and needs no token.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, port, err := net.SplitHostPort(listen)
			if err != nil {
				return fmt.Errorf("--listen takes a host and a port, such as 127.0.0.1:7092, not %q", listen)
			}
			if host == "" || net.ParseIP(host).IsUnspecified() {
				host = "127.0.0.1"
			}
			scheme, path, state := "http://", "/readyz", "ready"
			if tlsCert != "" {
				scheme = "https://"
			}
			if live {
				path, state = "/healthz", "alive"
			}
			if err := probe(scheme + net.JoinHostPort(host, port) + path); err != nil {
				return fmt.Errorf("not %s: %w", state, err)
			}
			fmt.Fprintln(cmd.OutOrStdout(), state)
			return nil
		},
	}
	cmd.Flags().StringVar(&listen, "listen", defaultListen, "the `address` that the server listens on")
	cmd.Flags().StringVar(&tlsCert, "tls-cert", "", "the server's certificate `file`; if it has one, ask over HTTPS")
	cmd.Flags().BoolVar(&live, "live", false, "ask only whether the process answers")
	return cmd
}

func probe(url string) error {
	// The certificate names the server's public address, not this one, and the probe carries no secret.
	client := http.Client{Timeout: healthTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	answer, err := client.Get(url)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode == http.StatusOK {
		return nil
	}
	var problem struct{ Detail string }
	if json.NewDecoder(io.LimitReader(answer.Body, 1<<16)).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("%s answered %d; check --listen and --tls-cert", url, answer.StatusCode)
	}
	return fmt.Errorf("%s answered %d: %q", url, answer.StatusCode, problem.Detail)
}
