package kafka

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster/meta"
)

// This file has what consoles and command-line tools ask on the side, and fail without.

func describeACLs(*request, *kmsg.DescribeACLsRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrDescribeACLsResponse()
	response.ErrorCode = kerr.SecurityDisabled.Code
	response.ErrorMessage = new("Brock has tokens and grants in the place of ACLs; see brock token --help")
	return response, nil
}

// describeLogDirs gives one directory, with the size of the records in each of this node's replicas.
func describeLogDirs(r *request, q *kmsg.DescribeLogDirsRequest) (kmsg.Response, error) {
	layout, err := r.call.Layout()
	if err != nil {
		return nil, err
	}
	states, _, err := r.call.Topics().List(broker.Page{Limit: math.MaxInt})
	if err != nil {
		return nil, err
	}
	asked := map[string][]int32{}
	for _, t := range q.Topics {
		asked[t.Topic] = t.Partitions
	}
	dir := kmsg.NewDescribeLogDirsResponseDir()
	dir.Dir = "/brock"
	for _, t := range states {
		held := kmsg.DescribeLogDirsResponseDirTopic{Topic: t.Name}
		for i, state := range t.States {
			wanted := q.Topics == nil || slices.Contains(asked[t.Name], int32(i))
			if wanted && slices.Contains(state.Replicas, layout.Self) {
				held.Partitions = append(held.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: int32(i), Size: state.SizeBytes})
			}
		}
		if len(held.Partitions) > 0 {
			dir.Topics = append(dir.Topics, held)
		}
	}
	response := kmsg.NewPtrDescribeLogDirsResponse()
	response.Dirs = append(response.Dirs, dir)
	return response, nil
}

// listPartitionReassignments gives the partitions whose replicas are moving.
func listPartitionReassignments(r *request, q *kmsg.ListPartitionReassignmentsRequest) (kmsg.Response, error) {
	topics, err := r.call.Topics().Visible()
	if err != nil {
		return nil, err
	}
	asked := map[string][]int32{}
	for _, t := range q.Topics {
		asked[t.Topic] = t.Partitions
	}
	response := kmsg.NewPtrListPartitionReassignmentsResponse()
	for _, t := range topics {
		moving := kmsg.ListPartitionReassignmentsResponseTopic{Topic: t.Name}
		for i, placement := range t.Placements {
			wanted := q.Topics == nil || slices.Contains(asked[t.Name], int32(i))
			if wanted && placement.Moving {
				moving.Partitions = append(moving.Partitions, describeMove(i, placement))
			}
		}
		if len(moving.Partitions) > 0 {
			response.Topics = append(response.Topics, moving)
		}
	}
	return response, nil
}

func describeMove(index int, placement meta.Placement) kmsg.ListPartitionReassignmentsResponseTopicPartition {
	move := kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: int32(index)}
	for _, node := range meta.NodesOf(placement.All()) {
		move.Replicas = append(move.Replicas, int32(node))
		if placement.PlaceOf(node) < 0 {
			move.RemovingReplicas = append(move.RemovingReplicas, int32(node))
		}
	}
	return move
}
