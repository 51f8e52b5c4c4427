package cli

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestQueueWorkRunsACommandForEachRecord(t *testing.T) {
	s := newShell(t).with("PATH=" + os.Getenv("PATH"))
	s.ok("topic create jobs")
	s.pipe(`{"id":"$(a)"}`+"\n"+`{"id":"bad"}`+"\n", "produce jobs --format ndjson --key-field id").ends(0)
	s.run("queue create mailer").ends(exitUsage, "--topic")
	s.ok("queue create mailer --topic jobs --max-attempts 2 --backoff 10ms", "Created queue mailer")
	s.run("queue work mailer -- no-such-command").ends(exitUsage, "no-such-command")
	s.run("queue work missing -- true").ends(exitNotFound)

	s.file("job.sh", `read -r value
echo "$BROCK_RECORD_KEY $BROCK_RECORD_ATTEMPT $value"
[ "$BROCK_RECORD_KEY" != bad ] || exit 3
until [ -e finish ]; do sleep 0.05; done`)
	worker := s.run("queue work mailer --concurrency 2 -- sh job.sh")
	eventually(t, "the bad job is dead", func() bool { return strings.Contains(s.ok("consume mailer.dead --json"), "exit status 3") })
	if err := worker.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	s.file("finish", "")
	got := slices.Sorted(strings.Lines(worker.ends(0, "jobs/0@1, attempt 2: exit status 3")))
	if want := "$(a) 1 {\"id\":\"$(a)\"}\nbad 1 {\"id\":\"bad\"}\nbad 2 {\"id\":\"bad\"}\n"; strings.Join(got, "") != want {
		t.Errorf("the command printed %q", got)
	}
	s.ok("queue list --json", `"waiting":0,"leased":0,"delayed":0,"dead":1`)

	s.run("queue alter mailer").ends(exitUsage, "give a setting")
	s.ok("queue alter mailer --paused")
	s.ok("queue redrive mailer", "Gave 1 dead letter back")
	s.ok("queue list", "paused")
	s.ok("queue delete mailer")
	s.run("queue describe mailer").ends(exitNotFound)
}

func TestAPushsSecretIsPrintedOnce(t *testing.T) {
	s := newShell(t, "BROCK_PUSH_ALLOW=127.0.0.1")
	s.ok("topic create empty")
	// The topic has no records, so nothing is sent.
	create := "queue create out --topic empty --push-headers-file - --push-url " + s.server.URL() + "/in"
	s.pipe("Authorization: HIDDEN\n", create).ends(0, "whsec_")
	shown := s.pipe("Authorization: HIDDEN\n", create).ends(0, "already exists") + s.ok("queue describe out", "/in", "Authorization")
	if strings.Contains(shown, "whsec_") || strings.Contains(shown, "HIDDEN") {
		t.Errorf("a secret is in\n%s", shown)
	}
	if shown := s.pipe("", "queue alter out --push-headers-file -").ends(0, "/in"); strings.Contains(shown, "Authorization") {
		t.Errorf("no headers should leave the push, and take its headers:\n%s", shown)
	}
	s.ok("queue alter out --rotate-secret", "whsec_")
	if shown := s.ok("queue alter out --no-push"); strings.Contains(shown, "Push") {
		t.Errorf("the queue still pushes:\n%s", shown)
	}
}

func TestHookCommands(t *testing.T) {
	s := newShell(t)
	s.ok("topic create events")
	const set = "hook set gh --topic events --sender github --key-field /repository/id"
	s.run(set).ends(exitUsage, hookSecretVariable)
	s.with(hookSecretVariable+"=one").ok(set, "/v1/hooks/gh/events")
	s.pipe("two\n", set+" --secret-file -").ends(0, "Old secret until")
	s.ok("hook list", "github", "/repository/id")
	s.ok("hook delete gh")
	s.run("hook describe gh").ends(exitNotFound)
}
