package main

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// openKafkaListeners listens on each --kafka-listen, and settles the addresses that the node announces.
func (o *serveOptions) openKafkaListeners() (listeners []net.Listener, err error) {
	if len(o.kafkaAdvertise) > 0 && len(o.kafkaAdvertise) != len(o.kafkaListen) {
		return nil, errors.New("--kafka-advertise needs one address for each of --kafka-listen, in the same order")
	}
	for _, address := range o.kafkaAdvertise {
		if !dialable(address) {
			return nil, fmt.Errorf("--kafka-advertise takes a host and a port that clients can dial, such as brock-1:9092, not %q", address)
		}
	}
	var advertised []string
	for i, address := range o.kafkaListen {
		listener, err := o.openListener("--kafka-listen", address, "127.0.0.1:9092")
		if err != nil {
			closeAll(listeners)
			return nil, err
		}
		listeners = append(listeners, listener)
		if len(o.kafkaAdvertise) > 0 {
			advertised = append(advertised, o.kafkaAdvertise[i])
		} else {
			advertised = append(advertised, boundAddress(listener))
		}
	}
	o.node.Kafka = strings.Join(advertised, ",")
	return listeners, nil
}

func dialable(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}

// boundAddress leaves the host out for a listener on all of the machine's addresses. Each answer then fills one in.
func boundAddress(listener net.Listener) string {
	bound := listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		return ":" + strconv.Itoa(bound.Port)
	}
	return bound.String()
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}
