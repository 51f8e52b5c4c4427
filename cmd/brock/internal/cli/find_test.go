package cli

import "testing"

func TestFindGuardAndErase(t *testing.T) {
	s := newShell(t)
	s.file("schema.json", `{"required":["n"],"properties":{"n":{"type":"integer"}}}`)
	s.file("broken.json", `{"required":}`)
	s.run("topic create t --schema broken.json").ends(exitUsage, "byte 13")
	s.ok("topic create t --index-keys --schema schema.json")
	s.ok("topic describe t", "indexed", "Schema")

	s.pipe(`{"n":1}`, "produce t").ends(exitBadData, "index_keys")
	s.pipe("{\"n\":1}\n{\"n\":\"2\"}", "produce t --key a --expected-key-offset -1").ends(exitBadData, "line 2", `"/n"`, "Nothing was stored")
	s.pipe("{\"n\":1}\n{\"n\":2}", "produce t --key a --expected-key-offset -1").ends(0, "2 records")
	s.pipe(`{"n":3}`, "produce t --key a --expected-key-offset 0").ends(exitConflict, "key_conflict")
	s.pipe(`{"n":2}`, "produce t --key b").ends(0)

	s = s.with("BROCK_KEY=a", "BROCK_KEY_BASE64=YQ==", "BROCK_CONTAINS=x", "BROCK_MATCH=1", "BROCK_UNTIL=earliest", "BROCK_OFFSETS=0:3", "BROCK_CLOCK=x")
	const one, two = "{\"n\":1}\n", "{\"n\":2}\n"
	for flags, want := range map[string]string{
		"": one + two + two, "--key-base64 YQ== --follow --until latest": one + two, `--match {"n":2.0} --offsets 0:2`: two,
		"--partition 0 --key a --contains 2 --follow --until latest --clock stored": two, "--until-offset 1": one,
	} {
		s.prints("consume t --values "+flags, want)
	}
	s.run("consume t --group g --key a").ends(exitUsage, "--group")
	s.run("topic erase t").ends(exitUsage, "--key")
	s.ok("topic erase t --key a", "Erased")
	s.prints("consume t --values", two)
	s.ok("topic alter t --schema {}")

	const list = `"header_list":[{"name":"a","value":""},{"name":"a"},{"name_base64":"/w==","value_base64":"/w=="}]`
	s.with("BROCK_KEY=").pipe(`{"key":"c","value":1,`+list+`}`, "produce t --records").ends(0)
	s.ok("consume t --key c", `"headers":{"a":""},`+list)
}
