package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/queues/push"
	"github.com/brocklog/brock/server"
)

const defaultListen = "127.0.0.1:7092"

// serveOptions is what the flags and variables of `brock serve` say.
type serveOptions struct {
	listen                      string
	kafkaListen, kafkaAdvertise []string
	noAuth                      bool
	tlsCert, tlsKey             string
	adminTokenFile              string
	secretFile                  string
	logLevel                    string
	logFormat                   string
	pprofListen                 string
	traceHeaders                bool
	pushAllow                   []string
	// bufferGiven says that --buffer-bytes was set, and must not be fitted to a container.
	bufferGiven bool

	http   server.Config
	broker broker.Config
	node   cluster.Config
	groups groups.Config
}

func dataDirFlag(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "data-dir", "./brock-data", "the `directory` that holds the data")
}

func (o *serveOptions) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&o.listen, "listen", defaultListen, "the `address` to serve HTTP on; beyond loopback it needs BROCK_ADMIN_TOKEN or --no-auth")
	dataDirFlag(flags, &o.node.DataDir)
	flags.BoolVar(&o.broker.AutoCreateTopics, "auto-create-topics", false, "create a topic, with the default settings, when it is first produced to")
	durationFlag(flags, &o.node.CleanupInterval, "cleanup-interval", 10*time.Second, "how often retention and compaction run")
	intervalFlag(flags, &o.node.ScrubInterval, "scrub-interval", engine.DefaultScrubInterval, "how often all stored data is read in the background, to find damage; or off")
	sizeFlag(flags, &o.node.SegmentBytes, "segment-bytes", 128<<20, 1<<20, math.MaxInt64, "the size at which a segment is sealed")
	sizeFlag(flags, &o.node.MinFreeBytes, "min-free-bytes", 0, 0, math.MaxInt64, "refuse to produce below this much free disk (default: derived from --segment-bytes)")

	flags.BoolVar(&o.noAuth, "no-auth", false, "serve beyond loopback with no token, to anyone who can connect")
	flags.StringVar(&o.adminTokenFile, "admin-token-file", "", "read BROCK_ADMIN_TOKEN, which turns authentication on, from this `file`")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&o.tlsKey, "tls-key", "", "the PEM `file` of the certificate's private key")
	flags.StringSliceVar(&o.http.CORSOrigins, "cors-origin", nil, "web `origins` whose pages may call the API, such as https://shop.example")
	flags.StringSliceVar(&o.http.AllowHosts, "allow-host", nil, "host `names` to answer to without a token, besides localhost and IP addresses")
	flags.StringSliceVar(&o.pushAllow, "push-allow", nil, "the `hosts` that queues may push to: names, *.example.com, CIDRs, or public for any global address")

	flags.StringSliceVar(&o.kafkaListen, "kafka-listen", nil, "the `addresses` to serve Kafka's protocol on, such as 127.0.0.1:9092")
	flags.StringSliceVar(&o.kafkaAdvertise, "kafka-advertise", nil, "the `addresses` that Kafka's clients are told to dial, one for each of --kafka-listen (default: from those)")

	flags.StringVar(&o.node.PeerListen, "peer-listen", "", "the `address` to serve the other nodes of a cluster on")
	flags.StringSliceVar(&o.node.Peers, "peers", nil, "the peer `addresses` of all the nodes, the same on each")
	flags.StringVar(&o.node.PeerAddress, "advertise-peer", "", "the `address` at which other nodes reach this one (default: --peer-listen)")
	flags.StringVar(&o.node.URL, "advertise-url", "", "the `URL` at which clients reach this node (default: from --listen)")
	flags.StringVar(&o.secretFile, "cluster-secret-file", "", "read BROCK_CLUSTER_SECRET, which the nodes share, from this `file`")

	sizeFlag(flags, &o.http.MaxBodyBytes, "max-body-bytes", server.DefaultMaxBodyBytes, 1<<10, record.MaxRequestBytes, "the largest request body, after decompression")
	sizeFlag(flags, &o.broker.BufferBytes, "buffer-bytes", broker.DefaultBufferBytes, minBufferBytes, 1<<40, "the memory for the bodies and answers in flight; past it, requests get 429")
	countFlag(flags, &o.http.MaxConnections, "max-connections", server.DefaultMaxConnections, "the most open connections")
	countFlag(flags, &o.broker.MaxWaits, "max-waits", broker.DefaultMaxWaits, "the most open long polls and event streams")
	countFlag(flags, &o.node.MaxPartitions, "max-partitions", 10_000, "the most partition replicas on one node")
	countFlag(flags, &o.groups.MaxGroups, "max-groups", groups.DefaultMaxGroups, "the most consumer groups")
	countFlag(flags, &o.groups.MaxMembers, "max-members", groups.DefaultMaxMembers, "the most members of consumer groups")
	durationFlag(flags, &o.http.ClientTimeout, "client-timeout", server.DefaultClientTimeout, "how long a client may stall while it sends; twice that while it reads")
	durationFlag(flags, &o.http.IdleTimeout, "idle-timeout", server.DefaultIdleTimeout, "how long a connection may stay open between requests; make it longer than a proxy's")

	flags.BoolVar(&o.traceHeaders, "trace-headers", false, "add traceparent and tracestate headers to the records of each traced request")
	flags.StringVar(&o.logLevel, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	flags.StringVar(&o.logFormat, "log-format", "text", "the `format` of the log: text or json")
	flags.BoolVar(&o.http.NoLeanLoop, "no-lean-http", false, "serve every request with Go's net/http, which costs more processor time for small ones")
	flags.StringVar(&o.pprofListen, "pprof-listen", "", "a loopback `address` to serve Go's CPU and heap profiles on, at /debug/pprof/")
}

// complete reads the secrets, and refuses settings that do not fit together.
func (o *serveOptions) complete() (err error) {
	if o.broker.AdminToken, err = secret("BROCK_ADMIN_TOKEN", o.adminTokenFile); err != nil {
		return err
	}
	if o.node.Secret, err = secret("BROCK_CLUSTER_SECRET", o.secretFile); err != nil {
		return err
	}
	for _, list := range []*[]string{&o.node.Peers, &o.http.AllowHosts, &o.http.CORSOrigins, &o.kafkaListen, &o.kafkaAdvertise} {
		*list = strings.Fields(strings.Join(*list, " "))
	}
	allowlist, err := push.ParseAllowlist(strings.Fields(strings.Join(o.pushAllow, " ")))
	if err != nil {
		return fmt.Errorf("--push-allow: %w", err)
	}
	o.broker.PushGuard = push.NewGuard(allowlist)
	for _, host := range o.http.AllowHosts {
		if strings.Contains(host, "/") {
			return fmt.Errorf("--allow-host takes a name such as brock.internal, not %q", host)
		}
	}
	switch clustered := o.node.PeerListen != ""; {
	case o.node.DataDir == "":
		return errors.New("--data-dir is empty; name a directory")
	case clustered != (len(o.node.Peers) > 0), !clustered && o.node.PeerAddress != "":
		return errors.New("a node of a cluster needs both --peer-listen and --peers")
	case clustered && o.node.Secret == "":
		return errors.New("a node of a cluster needs BROCK_CLUSTER_SECRET, the same on every node")
	}
	if o.node.URL != "" {
		u, err := url.Parse(o.node.URL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
			return fmt.Errorf("--advertise-url takes a URL such as http://brock-1:7092, not %q", o.node.URL)
		}
	}
	return o.http.Check()
}

// secret reads a variable, or else a file. It is never a flag's value, which other users of the machine can see.
func secret(variable, file string) (string, error) {
	value := strings.TrimSpace(os.Getenv(variable))
	if file == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("%s and its file %s are both given; keep one", variable, file)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("cannot read %s from its file: %w", variable, err)
	}
	if value = strings.TrimSpace(string(data)); value == "" {
		return "", fmt.Errorf("%s, the file for %s, is empty", file, variable)
	}
	return value, nil
}

func (o *serveOptions) logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(o.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level takes debug, info, warn or error, not %q", o.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch o.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format takes text or json, not %q", o.logFormat)
}

// checked is a flag whose value is refused, with a reason, as it is parsed.
type checked[T any] struct {
	value  *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (c checked[T]) Type() string   { return c.kind }
func (c checked[T]) String() string { return c.format(*c.value) }
func (c checked[T]) Set(text string) (err error) {
	*c.value, err = c.parse(text)
	return err
}

// durationFlag takes the API's form of a duration, which has days.
func durationFlag(flags *pflag.FlagSet, value *time.Duration, name string, fallback time.Duration, usage string) {
	*value = fallback
	flags.Var(checked[time.Duration]{value, "duration", func(text string) (time.Duration, error) {
		d, err := timeparse.Duration(text)
		if err == nil && d == 0 {
			err = errors.New("it must be longer than 0")
		}
		return d, err
	}, timeparse.FormatDuration}, name, usage)
}

// intervalFlag takes a duration of at least a second, or off, which is 0.
func intervalFlag(flags *pflag.FlagSet, value *time.Duration, name string, fallback time.Duration, usage string) {
	*value = fallback
	flags.Var(checked[time.Duration]{value, "duration", func(text string) (time.Duration, error) {
		if text == "off" {
			return 0, nil
		}
		d, err := timeparse.Duration(text)
		if err != nil || d < time.Second {
			return 0, errors.New("give a duration of at least 1s, such as 7d, or off")
		}
		return d, nil
	}, timeparse.FormatDuration}, name, usage)
}

// sizeFlag takes bytes, or a number with a unit such as 64MiB.
func sizeFlag(flags *pflag.FlagSet, value *int64, name string, fallback, least, most int64, usage string) {
	*value = fallback
	flags.Var(checked[int64]{value, "size", func(text string) (int64, error) {
		switch n, err := humanize.ParseBytes(text); {
		case err != nil:
			return 0, errors.New("give a number of bytes, or a size such as 64MiB")
		case n < uint64(least):
			return 0, fmt.Errorf("it must be at least %d (%s)", least, humanize.IBytes(uint64(least)))
		case n > uint64(most):
			return 0, fmt.Errorf("it must be at most %d (%s)", most, humanize.IBytes(uint64(most)))
		default:
			return int64(n), nil
		}
	}, func(n int64) string { return strconv.FormatInt(n, 10) }}, name, usage)
}

func countFlag(flags *pflag.FlagSet, value *int, name string, fallback int, usage string) {
	*value = fallback
	flags.Var(checked[int]{value, "number", func(text string) (int, error) {
		n, err := strconv.ParseInt(text, 10, 31)
		if err != nil || n < 1 {
			return 0, errors.New("give a whole number from 1 to 1000000000")
		}
		return int(n), nil
	}, strconv.Itoa}, name, usage)
}
