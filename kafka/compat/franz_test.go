package compat

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// franzTests are the tests of franz-go's own suite that run against a real broker, and need none of
// the newer group protocols. Add one only after reading it: others there dial addresses that they have made up.
//
// TestIssueProduceBrokerTooOldFailsRecords is left out: it skips itself where Produce 2 is announced.
var franzTests = strings.Fields(`
	TestPing TestUnknownGroupOffsetFetchPinned TestGroupSimple TestGroupETL TestTxnEtl
	TestClient_Produce TestClient_ProduceLargeMessages
	TestConsumeTopicRetrieval TestConsumeTopicRetrieval_Many TestConsumeMaxDecompressBatchBytes TestConsumeRegex
	TestDirectPartitionPurge TestAddRemovePartitions TestPauseIssue489 TestPauseIssueOct2023 TestPooling TestHookPollStart
	TestIssue325 TestIssue337 TestIssue434 TestIssue523 TestIssue648 TestIssue769 TestIssue810 TestIssue831 TestIssue865 TestIssue1034
	TestIssueFetchLargerThanBrokerMaxReadBytes
	TestIssueProduceSyncManualPartitionNegativeDoesNotPanic`)

func TestFranzGoSuite(t *testing.T) {
	onOneNodeAndThree(t, func(t *testing.T, c *cluster) {
		pattern := "^(" + strings.Join(franzTests, "|") + ")$"
		suite := exec.CommandContext(t.Context(), setting(t, "BROCK_TEST_FRANZ"), "-test.v", "-test.parallel=8", "-test.timeout=5m", "-test.run", pattern)
		suite.Env = append(os.Environ(),
			"KGO_SEEDS="+strings.Join(c.seeds(), ","), fmt.Sprint("KGO_TEST_RF=", len(c.nodes)), "KGO_TEST_RECORDS=20000", "KGO_LOG_LEVEL=none")
		output, err := suite.CombinedOutput()
		for _, name := range franzTests {
			if !strings.Contains(string(output), "\n--- PASS: "+name+" ") {
				t.Errorf("%s did not pass", name)
			}
		}
		if err != nil || t.Failed() {
			t.Fatalf("%v\n%s", err, output)
		}
	})
}
