// Package scenario holds the tests that every SDK must pass against a real server.
//
// Each program in drivers/ takes the same steps with its SDK, and prints what it sees. The test kills the
// server, loses answers and evicts members underneath it, and then judges the output and the stored data.
// BROCK_SDKS lists the SDKs to test; the default, go, needs no other tools.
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
package scenario
