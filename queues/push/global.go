package push

import (
	"net/netip"
	"slices"
)

var (
	// globalIPv6 is all that has been given out as global unicast.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 addresses end in the IPv4 address that they reach.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

// notGlobal follows IANA's registries of special-purpose addresses. netip.Addr's own tests know only a few of them.
var notGlobal = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),        // this network, which reaches this host
	netip.MustParsePrefix("10.0.0.0/8"),       // private
	netip.MustParsePrefix("100.64.0.0/10"),    // carriers' NAT
	netip.MustParsePrefix("127.0.0.0/8"),      // loopback
	netip.MustParsePrefix("168.63.129.16/32"), // in Azure, the machine's host
	netip.MustParsePrefix("169.254.0.0/16"),   // link-local, where clouds serve credentials
	netip.MustParsePrefix("172.16.0.0/12"),    // private
	netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),     // documentation
	netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
	netip.MustParsePrefix("192.168.0.0/16"),   // private
	netip.MustParsePrefix("198.18.0.0/15"),    // benchmarks
	netip.MustParsePrefix("198.51.100.0/24"),  // documentation
	netip.MustParsePrefix("203.0.113.0/24"),   // documentation
	netip.MustParsePrefix("224.0.0.0/3"),      // multicast, reserved and broadcast
	netip.MustParsePrefix("2001::/23"),        // protocol assignments, with Teredo, which can hold any IPv4 address
	netip.MustParsePrefix("2001:db8::/32"),    // documentation
	netip.MustParsePrefix("2002::/16"),        // 6to4, which can hold any IPv4 address
	netip.MustParsePrefix("3fff::/20"),        // documentation
}

// isGlobal reports whether an address is on the public internet. It must not be IPv4 mapped into IPv6.
func isGlobal(address netip.Addr) bool {
	if nat64.Contains(address) {
		bytes := address.As16()
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	// No prefix contains an address that has a zone, or the zero Addr.
	if !address.Is4() && !globalIPv6.Contains(address) {
		return false
	}
	return !covers(notGlobal, address)
}

func covers(networks []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(address) })
}
