package chaos

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

const floorBytes = 128 << 20

var fixedFloor = append([]string{"--min-free-bytes", fmt.Sprint(floorBytes)}, smallSegments...)

// produceNoise produces about that many bytes, which compression cannot shrink much.
func produceNoise(topic string, bytes int) workload.Request {
	const recordBytes = 256 << 10
	var records []workload.Object
	source := rand.NewChaCha8([32]byte{})
	for ; bytes > 0; bytes -= recordBytes {
		value := make([]byte, min(bytes, recordBytes)/4*3)
		_, _ = source.Read(value) // it cannot fail
		records = append(records, workload.Object{"value": base64.StdEncoding.EncodeToString(value)})
	}
	return workload.Post("/v1/topics/"+topic+"/records", workload.Object{"records": records})
}

// crowd sends a request from many clients at once. wait returns how many got each code, or ok.
func crowd(ctx context.Context, n *rig.Node, clients int, r workload.Request) (wait func() map[string]int) {
	var mu sync.Mutex
	var sending sync.WaitGroup
	codes := map[string]int{}
	for range clients {
		sending.Go(func() {
			code := "ok"
			if a := workload.Send(ctx, n.URL(), r, nil); !a.OK() {
				code = a.Code
			}
			mu.Lock()
			defer mu.Unlock()
			codes[code]++
		})
	}
	return func() map[string]int {
		sending.Wait()
		return codes
	}
}

// unequalDisks writes until two disks of three are full, and then frees them through the API alone.
func (s *scene) unequalDisks() {
	s.createTopic("t", nil)
	s.createTopic("doomed", nil)
	roomy := s.leaderOf("t")
	for _, n := range s.Nodes(roomy) {
		s.awaitBallast(n)
		s.must(n.Disk.Fill(floorBytes + 24<<20))
	}
	end := s.writeUntilFull(roomy)
	for _, n := range s.Nodes(roomy) {
		s.requireLogged(n, "--min-free-bytes")
	}

	// More than a node may hold of unanswered writes. None of it may stay, and stand in the way of what follows.
	const rounds, clients, bodyBytes = 18, 4, 4 << 20
	flood := produceNoise("t", bodyBytes)
	for range rounds {
		codes := crowd(s.ctx, roomy, clients, flood)()
		// A cleanup may make room for one more.
		s.require(codes["disk_full"]+codes["ok"] == clients, "writes to full disks got %v", codes)
	}
	// A seal frees its journal, which can lift a disk just above its floor, and a new topic might then be placed there.
	for _, n := range s.Nodes(roomy) {
		s.must(n.Disk.Fill(floorBytes - 6<<20))
	}
	workload.Sleep(s.ctx, 2*time.Second) // for the heartbeats to tell
	s.insist(only(roomy), commit(s.insist(only(roomy), poll("t", "")).Cursor))
	s.ok(roomy, topicRequest(http.MethodDelete, "doomed", nil))
	s.ok(roomy, topicRequest(http.MethodPut, "new", workload.Object{"partitions": 3, "replication_factor": 1}))
	for i := range 3 {
		s.ok(roomy, workload.Post(workload.RecordsPath(history.Partition{Topic: "new", Index: i}), produceNoise("new", 1<<20).Body))
	}

	trim := fmt.Sprint(workload.RecordsPath(history.Partition{Topic: "t"}), "?before=", end)
	s.ok(roomy, workload.Request{Method: http.MethodDelete, Path: trim})
	s.insist(only(roomy), produceOnce("t", "after"))
	s.must(s.awaitWhole("t"))
	s.report("after %d records, %d MiB got 507; a commit, a delete and a new topic were served; after a trim, writes resumed",
		end, rounds*clients*bodyBytes>>20)
}

// writeUntilFull returns the end of topic t once writes are refused, and requires that none hangs.
func (s *scene) writeUntilFull(n *rig.Node) (end int64) {
	const writeBytes = 1 << 20
	write := produceNoise("t", writeBytes)
	// A disk's free space wavers as segments roll, so a first refusal may not last.
	for attempts, refusals := 0, 0; refusals < 15; attempts++ {
		s.require(attempts < 2*floorBytes/writeBytes, "the disks never filled")
		began := time.Now()
		a, page := s.on(n, write)
		if a.OK() {
			end, refusals = page.Records[len(page.Records)-1].Offset+1, 0
			continue
		}
		s.require(a.Code == "disk_full" || a.Code == "unavailable", "a write to filling disks got %v", a.Err())
		s.within("a refusal", time.Since(began), time.Second)
		refusals++
		workload.Sleep(s.ctx, 200*time.Millisecond)
	}
	return end
}

// fileLimit gives a node more clients, and then more segments, than it may open files for.
func (s *scene) fileLimit() {
	const limit, longPolls, segments = 1024, 1100, 270
	n := s.Nodes()[0]
	s.createTopic("quiet", nil)
	s.createTopic("t", nil)
	s.must(n.Stop())
	n.FileLimit = limit
	s.must(s.StartAll(s.ctx))

	ctx, hangUp := context.WithCancel(s.ctx)
	defer hangUp()
	longPoll := workload.Get("/v1/topics/quiet/records?wait=5m")
	longPoll.Timeout = 5 * time.Minute
	answers := crowd(ctx, n, longPolls, longPoll)
	workload.Sleep(s.ctx, 2*time.Second) // for them to connect
	s.must(n.Healthy(s.ctx))

	write, records := produceNoise("t", 1<<20), 0
	for i := 0; len(n.Segments("sealed")) < segments; i++ {
		write.Key = fmt.Sprint(i)
		records += len(s.insist(s.api(), write).Records)
	}
	replayed := len(s.readLog(s.api(), "t").Records)
	s.require(replayed == records, "a replay gave %d of %d records", replayed, records)
	s.insist(s.api(), produceNoise("t", 4<<20))
	s.must(errors.Join(n.Healthy(s.ctx), n.Exited()))

	s.insist(s.api(), produceOnce("quiet", "k"))
	codes := answers()
	s.require(codes["ok"] > 0 && codes["overloaded"] > 0 && len(codes) == 2, "want some long polls served and the rest refused, got %v", codes)
	s.requireLogged(n, "ulimit -n")
	s.report("with %d files, the node wrote and replayed %d segments under %d long polls, which got %v", limit, segments, longPolls, codes)
}
