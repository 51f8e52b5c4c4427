package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/kafka"
	"github.com/brocklog/brock/queues"
	"github.com/brocklog/brock/queues/push"
	"github.com/brocklog/brock/server"
	"github.com/brocklog/brock/telemetry"
)

// A stop takes at most these two, a second for a slow collector, and the time to close the directory: under 5 s in all.
const (
	handoverTime = 1500 * time.Millisecond
	drainTime    = 2 * time.Second
)

func newServe() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server",
		Long: "Run a server, alone or as a node of a cluster, until SIGTERM or Ctrl-C.\n\n" +
			"Each flag can also be set by a variable: --data-dir by BROCK_DATA_DIR. The secrets\n" +
			"BROCK_ADMIN_TOKEN and BROCK_CLUSTER_SECRET come only from a variable or a file.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			// A second signal ends the process at once, which loses nothing that was acknowledged.
			context.AfterFunc(ctx, stop)
			o.bufferGiven = cmd.Flags().Changed("buffer-bytes")
			return serve(ctx, &o)
		},
	}
	o.register(cmd.Flags())
	return cmd
}

func serve(ctx context.Context, o *serveOptions) (err error) {
	if err := o.complete(); err != nil {
		return err
	}
	log, err := o.logger()
	if err != nil {
		return err
	}
	slog.SetDefault(log)
	surviveHangups(ctx, log)
	files, err := fitFiles(openFileLimit(), o.http.MaxConnections, o.node.PeerListen != "")
	if err != nil {
		return err
	}
	files.apply(o)
	memory := fitMemory(containerMemoryLimit(), o.broker.BufferBytes, o.bufferGiven)
	o.broker.BufferBytes = memory.bufferBytes
	o.http.Logger = log
	o.broker.Logger = log
	o.node.Logger = log
	o.groups.Logger = log
	if o.http.TLS, err = server.LoadTLS(o.tlsCert, o.tlsKey, log); err != nil {
		return err
	}

	// Listening comes first, so that a start which must fail leaves no directory behind.
	listener, err := o.openListener("--listen", o.listen, defaultListen)
	if err != nil {
		return err
	}
	defer listener.Close()
	kafkaListeners, err := o.openKafkaListeners()
	if err != nil {
		return err
	}
	defer closeAll(kafkaListeners)
	localURL := o.adoptAddress(listener.Addr().(*net.TCPAddr))
	stopProfiles, err := serveProfiles(o.pprofListen)
	if err != nil {
		return err
	}
	defer stopProfiles()

	if os.Getenv("GOMAXPROCS") == "" {
		// A goroutine in a sync keeps its processor for a while, and must queue for one afterwards.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
	go paceCollector(ctx, memory.heapBytes)
	measures, err := telemetry.Start(ctx, telemetry.Config{Version: currentVersion(), Logger: log, TraceHeaders: o.traceHeaders})
	if err != nil {
		return err
	}
	coordinators := groups.New(o.groups)
	o.node.Groups = coordinators.Service
	o.node.GroupBookkeeping = groups.Bookkeeping
	pusher := push.Pusher{Guard: o.broker.PushGuard, Logger: log, Count: measures.Pushed}
	o.node.Queues = queues.New(queues.Config{Pusher: pusher, Logger: log})
	o.node.Release = currentVersion()
	node, err := cluster.Open(o.node)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, node.Close()) }()
	defer measures.Close()
	if err := measures.Observe(node, coordinators); err != nil {
		return err
	}

	// Every listener gets this one broker, so that all share its checks and limits.
	o.broker.Node = node
	o.broker.Telemetry = measures
	b := broker.New(o.broker)
	o.http.Broker = b
	o.http.Telemetry = measures
	o.http.Version = currentVersion()
	api, err := server.New(o.http)
	if err != nil {
		return err
	}
	kafkaAPI := kafka.New(kafka.Config{
		Broker:          b,
		Logger:          log,
		Telemetry:       measures,
		TLS:             o.http.TLS,
		Admit:           api.Admit,
		MaxRequestBytes: o.http.MaxBodyBytes,
		ClientTimeout:   o.http.ClientTimeout,
	})
	o.announce(log, localURL)
	files.announce(log, o)
	memory.announce(log)

	served := make(chan error, 1+len(kafkaListeners))
	for network, l := range kafkaListeners {
		log.Info("Kafka's clients are served", "address", l.Addr().String())
		go func() { served <- kafkaAPI.Serve(l, network) }()
	}
	go func() { served <- api.Serve(listener) }()
	return run(ctx, log, node, b, served, api.Shutdown, kafkaAPI.Shutdown)
}

// surviveHangups keeps the server going when its terminal or the reader of its log goes away,
// or when a tool sends SIGHUP to ask for a reload. By default each of these ends a process in silence.
func surviveHangups(ctx context.Context, log *slog.Logger) {
	signal.Ignore(syscall.SIGPIPE)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-hangups:
				log.Info("SIGHUP ignored: settings are read only at the start, and TLS files whenever they change")
			case <-ctx.Done():
				return
			}
		}
	}()
}

// run serves until a signal or a failure, and then stops in the order that fails the fewest requests.
func run(ctx context.Context, log *slog.Logger, node *cluster.Node, b *broker.Broker, served <-chan error, shutdowns ...func(context.Context)) (err error) {
	select {
	case <-ctx.Done():
		log.Info("stopping")
		b.Leave()
		handover, cancel := context.WithTimeout(context.Background(), handoverTime)
		defer cancel()
		node.Handover(handover)
	case err = <-node.Failed():
	case err = <-served:
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	b.Stop()
	var draining sync.WaitGroup
	for _, shutdown := range shutdowns {
		draining.Go(func() { shutdown(drain) })
	}
	draining.Wait()
	return err
}

func (o *serveOptions) openListener(flag, given, example string) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", given)
	if err != nil || given == "" {
		return nil, fmt.Errorf("%s takes a host and a port, such as %s, not %q", flag, example, given)
	}
	if !address.IP.IsLoopback() && o.broker.AdminToken == "" && !o.noAuth {
		return nil, fmt.Errorf("%s %s would let other machines read and write everything; set BROCK_ADMIN_TOKEN, or pass --no-auth if that is meant", flag, given)
	}
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is already in use; stop what listens there, or choose another with %s", given, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", flag, err)
	}
	return listener, nil
}

// adoptAddress fills in the advertised URL, lets clients use the names that the
// operator gave this node, and returns the URL that works on this machine.
func (o *serveOptions) adoptAddress(bound *net.TCPAddr) (localURL string) {
	at := func(host string) string {
		u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(bound.Port))}
		if o.http.TLS != nil {
			u.Scheme = "https"
		}
		return u.String()
	}
	local := (&url.URL{Host: o.listen}).Hostname()
	public := local
	if bound.IP.IsUnspecified() {
		local = "127.0.0.1"
		public = cmp.Or((&url.URL{Host: o.node.PeerAddress}).Hostname(), local)
	}
	o.node.URL = cmp.Or(o.node.URL, at(public))
	if advertised, err := url.Parse(o.node.URL); err == nil {
		o.http.AllowHosts = append(o.http.AllowHosts, advertised.Hostname(), local)
	}
	return at(local)
}

func (o *serveOptions) announce(log *slog.Logger, localURL string) {
	try := "curl " + localURL + "/v1/topics"
	if o.broker.AdminToken != "" {
		try += " --oauth2-bearer $BROCK_ADMIN_TOKEN"
	}
	log.Info("Brock is listening", "url", localURL, "try", try, "version", currentVersion(), "data_dir", o.node.DataDir)
	if o.noAuth && o.broker.AdminToken == "" {
		log.Warn("authentication is off: anyone who can connect may read, write and delete everything")
	}
}
