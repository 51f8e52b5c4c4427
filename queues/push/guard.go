package push

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

const (
	resolveTimeout = 5 * time.Second
	// connectTimeout is for each of a host's addresses, of which at most maxAddresses are tried.
	connectTimeout = 5 * time.Second
	maxAddresses   = 4
)

// Guard makes a node's outgoing connections, to what its Allowlist allows and nothing else.
// Its zero value allows nothing. It is safe for concurrent use.
type Guard struct {
	list    Allowlist
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
}

// NewGuard returns a Guard on the system's resolver and network.
func NewGuard(list Allowlist) Guard {
	dialer := &net.Dialer{Timeout: connectTimeout}
	return Guard{list: list, resolve: net.DefaultResolver.LookupNetIP, connect: dialer.DialContext}
}

// refusal is the Guard's no, in words that a user may see.
type refusal struct{ reason string }

func (r refusal) Error() string { return r.reason }

// checkHost refuses a host that a dial would refuse now. A listed name may be one that does not resolve yet.
func (g Guard) checkHost(ctx context.Context, host string) error {
	_, err := g.allowedAddresses(ctx, host)
	if refused, ok := errors.AsType[refusal](err); ok {
		return problem.Invalid("push.url: %v", refused)
	}
	return nil
}

// dial connects to the very addresses that it has checked, so a name cannot change in between.
func (g Guard) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	addresses, err := g.allowedAddresses(ctx, host)
	for _, address := range addresses[:min(len(addresses), maxAddresses)] {
		var conn net.Conn
		conn, err = g.connect(ctx, network, net.JoinHostPort(address.String(), port))
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// allowedAddresses returns at least one address, or an error.
func (g Guard) allowedAddresses(ctx context.Context, given string) ([]netip.Addr, error) {
	host := canonicalHost(given)
	listed := g.list.listsHost(host)
	notListed := refusal{fmt.Sprintf("this node may not call %s; start every node with --push-allow for that host", host)}
	if !listed && len(g.list.networks) == 0 {
		return nil, notListed
	}
	found, err := g.addressesOf(ctx, given)
	var allowed []netip.Addr
	for _, address := range found {
		address = address.Unmap()
		if g.list.allows(host, address) {
			allowed = append(allowed, address)
		}
	}
	switch {
	case len(allowed) > 0:
		return allowed, nil
	case len(found) > 0 && !isGlobal(found[0].Unmap()):
		return nil, refusal{fmt.Sprintf("%s is at %s, which is not a public address; to call it, start every node with --push-allow for a CIDR that covers it",
			host, found[0].Unmap())}
	case err != nil && listed:
		return nil, err
	}
	return nil, notListed
}

func (g Guard) addressesOf(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	return g.resolve(ctx, "ip", host)
}
