package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// api is one kind of request, and the versions of it that are announced.
type api struct {
	key      kmsg.Key
	min, max int16
	// start runs in the reader. It reads the frame, and sets the request's finish.
	start func(*request) error
	// pipelined says that the next request may start before this one is answered.
	pipelined bool
	// beforeSignIn says that it needs no token.
	beforeSignIn bool
}

// apis is all that is served. It is set in init, since one of its handlers lists it.
var apis []api

func init() {
	apis = []api{
		{key: kmsg.ApiVersions, min: 0, max: 4, start: inTurn(apiVersions), beforeSignIn: true},
		{key: kmsg.SASLHandshake, min: 0, max: 1, start: inTurn(saslHandshake), beforeSignIn: true},
		{key: kmsg.SASLAuthenticate, min: 0, max: 2, start: inTurn(saslAuthenticate), beforeSignIn: true},
		{key: kmsg.Metadata, min: 0, max: 12, start: inTurn(metadata)},
		{key: kmsg.DescribeCluster, min: 0, max: 1, start: inTurn(describeCluster)},

		// Records. Unless Produce 0 is announced, librdkafka stops compressing. It is served from 3.
		{key: kmsg.Produce, min: 0, max: 11, start: startProduce, pipelined: true},
		{key: kmsg.InitProducerID, min: 0, max: 5, start: inTurn(initProducerID)},
		{key: kmsg.Fetch, min: 4, max: 17, start: inTurn(fetch)},
		{key: kmsg.ListOffsets, min: 1, max: 7, start: inTurn(listOffsets)},
		{key: kmsg.OffsetForLeaderEpoch, min: 2, max: 4, start: inTurn(offsetForLeaderEpoch)},
		{key: kmsg.DeleteRecords, min: 0, max: 2, start: inTurn(deleteRecords)},

		// Topics.
		{key: kmsg.CreateTopics, min: 2, max: 7, start: inTurn(createTopics)},
		{key: kmsg.DeleteTopics, min: 1, max: 6, start: inTurn(deleteTopics)},
		{key: kmsg.CreatePartitions, min: 0, max: 3, start: inTurn(createPartitions)},
		{key: kmsg.DescribeConfigs, min: 1, max: 4, start: inTurn(describeConfigs)},
		{key: kmsg.AlterConfigs, min: 0, max: 2, start: inTurn(alterConfigs)},
		{key: kmsg.IncrementalAlterConfigs, min: 0, max: 1, start: inTurn(incrementalAlterConfigs)},
		{key: kmsg.DescribeACLs, min: 1, max: 3, start: inTurn(describeACLs)},
		{key: kmsg.DescribeLogDirs, min: 1, max: 4, start: inTurn(describeLogDirs)},
		{key: kmsg.ListPartitionReassignments, min: 0, max: 0, start: inTurn(listPartitionReassignments)},

		// Groups.
		{key: kmsg.FindCoordinator, min: 0, max: 6, start: inTurn(findCoordinator)},
		{key: kmsg.JoinGroup, min: 0, max: 9, start: inTurn(joinGroup)},
		{key: kmsg.SyncGroup, min: 0, max: 5, start: inTurn(syncGroup)},
		{key: kmsg.Heartbeat, min: 0, max: 4, start: inTurn(heartbeat)},
		{key: kmsg.LeaveGroup, min: 0, max: 5, start: inTurn(leaveGroup)},
		{key: kmsg.OffsetCommit, min: 2, max: 9, start: inTurn(offsetCommit)},
		{key: kmsg.OffsetFetch, min: 1, max: 9, start: inTurn(offsetFetch)},
		{key: kmsg.OffsetDelete, min: 0, max: 0, start: inTurn(offsetDelete)},
		{key: kmsg.DescribeGroups, min: 0, max: 5, start: inTurn(describeGroups)},
		{key: kmsg.ListGroups, min: 0, max: 5, start: inTurn(listGroups)},
		{key: kmsg.DeleteGroups, min: 0, max: 2, start: inTurn(deleteGroups)},

		// Transactions.
		{key: kmsg.AddPartitionsToTxn, min: 0, max: 3, start: inTurn(addPartitionsToTxn)},
		{key: kmsg.AddOffsetsToTxn, min: 0, max: 4, start: inTurn(addOffsetsToTxn)},
		{key: kmsg.TxnOffsetCommit, min: 0, max: 4, start: inTurn(txnOffsetCommit)},
		{key: kmsg.EndTxn, min: 0, max: 4, start: inTurn(endTxn)},
		{key: kmsg.DescribeProducers, min: 0, max: 0, start: inTurn(describeProducers)},
		{key: kmsg.DescribeTransactions, min: 0, max: 0, start: inTurn(describeTransactions)},
		{key: kmsg.ListTransactions, min: 0, max: 1, start: inTurn(listTransactions)},
	}
}

// message is a pointer to one of kmsg's requests.
type message[Q any] interface {
	*Q
	kmsg.Request
}

// inTurn makes a start from a handler that runs once all earlier requests are answered, and may wait. The handler may keep
// its message. Its answer is given the request's version. Its error closes the connection, after the answer if there is one.
func inTurn[Q any, P message[Q]](handle func(*request, P) (kmsg.Response, error)) func(*request) error {
	return func(r *request) error {
		decoded := P(new(Q))
		r.finish = func() (kmsg.Response, error) { return handle(r, decoded) }
		return r.decode(decoded)
	}
}

func apiFor(key kmsg.Key, version int16) (*api, error) {
	for i := range apis {
		a := &apis[i]
		switch {
		case a.key != key:
		case version >= a.min && version <= a.max:
			return a, nil
		case key == kmsg.ApiVersions:
			return &newerVersionsAPI, nil
		}
	}
	return nil, fmt.Errorf("version %d of request %d (%s) is not served", version, key, key.Name())
}

func apiVersions(*request, *kmsg.ApiVersionsRequest) (kmsg.Response, error) {
	return announce(), nil
}

func announce() *kmsg.ApiVersionsResponse {
	response := kmsg.NewPtrApiVersionsResponse()
	for _, a := range apis {
		response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: int16(a.key), MinVersion: a.min, MaxVersion: a.max})
	}
	return response
}

// newerVersionsAPI answers a too-new ApiVersions in the layout of version 0, from which the client learns what to ask in.
var newerVersionsAPI = api{key: kmsg.ApiVersions, beforeSignIn: true, start: func(r *request) error {
	r.version = 0
	r.finish = func() (kmsg.Response, error) {
		response := announce()
		response.ErrorCode = kerr.UnsupportedVersion.Code
		return response, nil
	}
	return r.readFrame()
}}
