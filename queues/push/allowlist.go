package push

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// Allowlist is what the operator lets a node call. Its zero value allows nothing.
//
// An address is allowed if one of the networks covers it, or if it is global and its host is listed.
// So a name alone never leads into a private network, whatever its DNS comes to say.
type Allowlist struct {
	// public lists every host.
	public bool
	// names are in canonical form, and may begin with "*.".
	names    []string
	networks []netip.Prefix
}

// ParseAllowlist reads host names, *.example.com, addresses, CIDRs and the word public.
func ParseAllowlist(entries []string) (Allowlist, error) {
	var list Allowlist
	for _, entry := range entries {
		if err := list.add(canonicalHost(strings.TrimSpace(entry))); err != nil {
			return Allowlist{}, fmt.Errorf("%q %w", entry, err)
		}
	}
	return list, nil
}

func (l *Allowlist) add(entry string) error {
	if address, err := netip.ParseAddr(entry); err == nil {
		entry = netip.PrefixFrom(address, address.BitLen()).String()
	}
	network, err := netip.ParsePrefix(entry)
	switch {
	case err == nil && network.Bits() == 0:
		return errors.New("would open every private network, and a cloud's credentials; list public and the networks that you need")
	case err == nil && network.Addr().Is4In6():
		return errors.New("is IPv4 inside IPv6; write it as IPv4")
	case err == nil:
		l.networks = append(l.networks, network.Masked())
	case entry == "public":
		l.public = true
	case isHostName(strings.TrimPrefix(entry, "*.")):
		l.names = append(l.names, entry)
	default:
		return errors.New("is none of example.com, *.example.com, 10.0.0.0/8 and public; leave out any scheme, port or path")
	}
	return nil
}

func (l Allowlist) listsHost(host string) bool {
	return l.public || slices.ContainsFunc(l.names, func(name string) bool {
		suffix, isWildcard := strings.CutPrefix(name, "*")
		return host == name || (isWildcard && strings.HasSuffix(host, suffix))
	})
}

func (l Allowlist) allows(host string, address netip.Addr) bool {
	return covers(l.networks, address) || (isGlobal(address) && l.listsHost(host))
}

func canonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

var (
	hostName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// endsInNumber matches 127.1, 2130706433 and 0x7f.0x1, which some resolvers read as addresses.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

func isHostName(host string) bool {
	const maxLength = 253
	return len(host) <= maxLength && hostName.MatchString(host) && !endsInNumber.MatchString(host)
}
