package workload

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/simulation/history"
)

// destination is where a request goes: the coordinator of a group or of a transactional id, or else a partition's leader.
type destination struct {
	group, transactionalID string
	partition              history.Partition
}

// kafkaSession keeps a connection to each destination, and repeats requests as a real client does.
type kafkaSession struct {
	*client
	links map[destination]kafkaLink
}

type kafkaLink struct {
	conn   *kafkatest.Conn
	hangUp func()
}

// retriedRefusals are those after which a client sends the same request again.
var retriedRefusals = []error{
	kerr.NotLeaderForPartition, kerr.RequestTimedOut, kerr.KafkaStorageError,
	kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.ConcurrentTransactions, kerr.UnstableOffsetCommit,
}

// lostPlace lists the refusals that tell a client that another has its transactional id or its partitions.
var lostPlace = []error{
	kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState,
	kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.RebalanceInProgress,
}

// insist repeats a request until it has a definite answer, and reports whether that is a success.
func insist[A kmsg.Response](s *kafkaSession, to destination, request kmsg.Request) (answer A, ok bool) {
	for {
		answer, answered := attemptKafka[A](s, to, request)
		if answered {
			err := kerr.ErrorForCode(kafkatest.ErrorCode(answer))
			s.recordKafkaAnswer(fmt.Sprint(kmsg.NameForKey(request.Key()), " ", to), kafkatest.ErrorCode(answer))
			switch {
			case err == nil:
				return answer, true
			case slices.Contains(lostPlace, err):
				return answer, false
			case !slices.Contains(retriedRefusals, err):
				s.History.Report("unexpected-answer", "%s by %s at %s: %v", kmsg.NameForKey(request.Key()), s.name, s.Now(), err)
				return answer, false
			}
		}
		s.drop(to)
		if !Sleep(s.ctx, s.upTo(200*time.Millisecond)) {
			return answer, false
		}
	}
}

// attemptKafka now and then loses the answer, or delivers the request long after the client has moved on.
func attemptKafka[A kmsg.Response](s *kafkaSession, to destination, request kmsg.Request) (answer A, answered bool) {
	link, connected := s.links[to]
	if !connected {
		link.conn, link.hangUp = s.dial(to)
		if link.conn == nil {
			return answer, false
		}
		s.links[to] = link
		// As with any client, the node has taken the connection before a request is sent on it.
		if _, err := kafkatest.Do[*kmsg.ApiVersionsResponse](link.conn, kmsg.NewPtrApiVersionsRequest()); err != nil {
			return answer, false
		}
	}
	luck := s.random.IntN(40)
	if luck == 0 && !s.calm.Load() {
		delete(s.links, to)
		delay := s.upTo(2 * time.Second)
		s.group.Go(func() {
			defer link.hangUp()
			if Sleep(s.ctx, delay) {
				_, _ = kafkatest.Do[A](link.conn, request)
			}
		})
		return answer, false
	}
	answer, err := kafkatest.Do[A](link.conn, request)
	return answer, err == nil && (luck != 1 || s.calm.Load())
}

func (s *kafkaSession) dial(to destination) (conn *kafkatest.Conn, hangUp func()) {
	request := &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: to.group}
	switch {
	case to.transactionalID != "":
		request.CoordinatorKey = to.transactionalID
		request.CoordinatorType = 1
	case to.group == "":
		return s.dialLeader(to.partition)
	}
	found, ok := askAnyNode[*kmsg.FindCoordinatorResponse](s.client, request)
	if !ok || found.ErrorCode != 0 {
		return nil, nil
	}
	conn, hangUp = s.dialKafka(found.Host)
	if conn != nil && to.group != "" {
		conn.Timeout = 6 * time.Second // outlasts a round
	}
	return conn, hangUp
}

func (s *kafkaSession) drop(to destination) {
	if link, connected := s.links[to]; connected {
		link.hangUp()
		delete(s.links, to)
	}
}
