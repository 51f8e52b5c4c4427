package kafka

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/cluster/meta"
)

// noNode is Kafka's id for a leader or coordinator that is not known.
const noNode = -1

// endpoint is where a client reaches a node.
type endpoint struct {
	id   int32
	host string
	port int32
}

// nodes is the cluster as one connection's client can reach it.
type nodes struct {
	clusterID string
	self      meta.NodeID
	// reachable has the nodes that are up and listen for Kafka on the client's network.
	reachable []endpoint
}

func (r *request) nodes() (nodes, error) {
	layout, err := r.call.Layout()
	if err != nil {
		return nodes{}, err
	}
	all := nodes{clusterID: layout.ClusterID, self: layout.Self}
	for _, member := range layout.Up {
		at, listens := r.conn.endpointOf(member, member.ID == layout.Self)
		if listens {
			all.reachable = append(all.reachable, at)
		}
	}
	return all, nil
}

// find returns where a node is, if the client can reach it.
func (n nodes) find(id meta.NodeID) (endpoint, bool) {
	for _, at := range n.reachable {
		if at.id == int32(id) {
			return at, true
		}
	}
	return endpoint{id: noNode, port: -1}, false
}

// controller is the same on every node that sees the same nodes. Any of them takes changes.
func (n nodes) controller() int32 {
	if len(n.reachable) == 0 {
		return noNode
	}
	return n.reachable[0].id
}

// endpointOf fills in the host of an address that has none: where the node's peers reach it, or else where this connection came to.
func (c *conn) endpointOf(member meta.Member, isSelf bool) (endpoint, bool) {
	addresses := strings.Split(member.Kafka, ",")
	address := addresses[min(c.network, len(addresses)-1)]
	host, port, _ := net.SplitHostPort(address)
	peerHost, _, _ := net.SplitHostPort(member.Address)
	host = cmp.Or(host, peerHost)
	if isSelf {
		localHost, localPort, _ := net.SplitHostPort(c.socket.LocalAddr().String())
		host = cmp.Or(host, localHost)
		port = cmp.Or(port, localPort)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return endpoint{id: int32(member.ID), host: host, port: int32(number)}, err == nil && host != ""
}

func describeCluster(r *request, q *kmsg.DescribeClusterRequest) (kmsg.Response, error) {
	const brokerEndpoints = 1
	all, err := r.nodes()
	if err != nil {
		return nil, err
	}
	response := kmsg.NewPtrDescribeClusterResponse()
	if q.Version >= 1 && q.EndpointType != brokerEndpoints {
		response.ErrorCode = kerr.MismatchedEndpointType.Code
		response.ErrorMessage = new("Brock has no controllers apart from its nodes; use bootstrap.servers")
		return response, nil
	}
	response.ClusterID = all.clusterID
	response.ControllerID = all.controller()
	for _, at := range all.reachable {
		response.Brokers = append(response.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: at.id, Host: at.host, Port: at.port})
	}
	return response, nil
}
