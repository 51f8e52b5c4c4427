// Package scenario holds the tests that every SDK must pass against a real server.
//
// Each SDK has two programs, a driver and a puppet. BROCK_SDKS lists the SDKs to test, of go, typescript,
// python and asyncio; the default, go, needs no other tools.
//
// # Drivers
//
// Each driver takes the same steps with its SDK, and prints what it sees. The test kills the server, loses
// answers and evicts members underneath it, and then judges the output and the stored data.
//
// A driver's arguments are server URLs, of which the first is broken. Its steps:
//
//  1. Create orders (4 partitions) and invoices. Print "missing CODE" for a topic that does not exist.
//  2. Produce 1,000 records to orders in small batches: key k(seq%10), value {"seq":seq,"big":2^53+1}.
//     Produce bytes 0 to 255 as a key and value to invoices, and print "bytes N" for the value read back.
//  3. Follow orders to its end, printing "follow SEQ BIG". After 450 records, go on with a new follower
//     from the first one's cursor.
//  4. Read as group billing, printing "billing SEQ". Leave the loop at the 451st record, without printing
//     it, and read the rest with a second member.
//  5. Read as group audit with a short session, printing "audit SEQ", until all 1,000 have been seen. At the
//     first record, wait for a line on standard input, which comes once a heartbeat has.
//  6. Transform orders into invoices with the same keys and values, until standard input ends.
//
// # Puppets
//
// A puppet does what lines on its standard input say, so that a test can choose the moment of each fault.
// Its arguments are a mode, a URL and the mode's own, with times in milliseconds:
//
//   - consume SESSION PROCESSING: read the topic in as group g. Print "record PARTITION OFFSET", and work on
//     the record until a line comes. Print "lost N" for a loss with N uncommitted records.
//   - consume-blocking: the same, but the work blocks the event loop, if the SDK has one.
//   - transform SESSION PROCESSING: print "batch N" for each poll, read a size, and give the topic out a value
//     of that many bytes under each record's key. Print "lost N" likewise, and "failed CODE" for an error.
//   - follow CURSOR: print "record PARTITION OFFSET" for each record of in, and "caught up".
//   - produce RETRY_FOR KEEP_GOING: "send KEY SIZE" sends a value of that many bytes to in, and prints
//     "refused KEY CODE RETRIABLE" if that fails, or later "stored KEY" or "failed KEY CODE". "wait KEY SIZE"
//     also waits, and prints one of the last two. "flush" prints "flushed" and any code. "renew" makes a new producer.
package scenario
