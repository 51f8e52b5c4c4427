openapi: 3.0.3
info:
  title: Brock
  version: 1.0.0
  description: |
    Brock is a durable, partitioned event log behind plain HTTP.

    **Requests.** A JSON body is read under `application/json`, under curl's default form type, or with no type, and may
    be compressed (`Content-Encoding: gzip` or `zstd`). An empty body stands for `{}` where every field is optional, and
    `null` stands for an absent field. An unknown or repeated field or query parameter gets a 400 that names it, and so
    does invalid UTF-8.

    **Answers.** The API grows, so ignore fields and events that you do not know, and treat `code`, `cause` and `state`
    as open strings. Lists are never `null`. A field with nothing to say is left out. No GET changes anything,
    and HEAD works wherever GET does.

    **Errors.** Every failure is an RFC 9457 problem with a stable `code`. Unless that code is `outcome_unknown` or
    `internal`, the attempt stored no record. After those two, repeat a write only under an `Idempotency-Key` or
    `expected_offset`.

    **Consistency.** Any node answers any request, and sees every record, commit, topic change and token change that was
    acknowledged before the request began. Counts, sizes, lag and skew may trail by a second. A node that is cut off from
    the majority answers 503 within 5 s.

    **Limits.** A body holds up to 16 MiB after decompression, nested up to 512 deep. One request stores up to 32 MiB and
    500,000 records, or 48 MiB with the lengths that are stored beside them. A key has up to 32 KiB, and a record up to
    128 headers. A node also bounds its memory, open waits, partitions, groups and members, and answers 429 at a bound.
servers:
  - url: http://127.0.0.1:7092
security:
  - bearer: []
  - {}
tags:
  - name: topics
    description: A topic is a named set of partitions. Each partition is an ordered log whose offsets start at 0 and are never reused.
  - name: produce
    description: Writing records. A 200 means that they are synced to disk on a majority of replicas; no reader sees them sooner.
  - name: fetch
    description: Reading records with no state on the server.
  - name: groups
    description: Consumer groups share partitions among members and remember progress. A committed offset is always the next one to read.
  - name: transactions
    description: Records for several topics and a group's commit, made together or not at all.
  - name: queues
    description: A queue hands out one topic's records one by one to any number of workers, with leases, retries, delays and dead letters.
  - name: hooks
    description: A hook verifies the webhooks of one sender, such as GitHub or Stripe, and stores each event once in a topic.
  - name: tokens
    description: Bearer tokens and their grants.
  - name: operating
    description: Health, metrics, membership and backup.

# /docs shows a curl command for each operation, and a test runs each one after these steps. A command is made from the
# examples of the operation's required parameters and its body. Where those do not do, the operation has an x-example.
x-first-steps:
  - say: Create a topic.
    operation: createTopic
    body: {partitions: 6}
  - say: Produce a record. Records with the same key go to the same partition, and stay in order.
    operation: produce
    body: {key: user-7, value: {total: 19.90}}
  - say: Read it back.
    operation: fetchTopic

paths:
  /v1/topics:
    get:
      operationId: listTopics
      tags: [topics]
      summary: List topics
      description: Sorted by name, without `partition_states`. Shows the topics that the token may use.
      parameters:
        - $ref: "#/components/parameters/ListLimit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: One page of topics.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TopicList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/TopicName"
    put:
      operationId: createTopic
      x-example: {body: {partitions: 6}}
      tags: [topics]
      summary: Create a topic
      description: |
        Safe to repeat: if the topic exists and has every setting given, the answer is 200. If a setting differs, it is
        409 `topic_exists`.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/TopicSettings"
      responses:
        "200":
          description: The topic already existed with these settings.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Topic"
        "201":
          description: The topic was created.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Topic"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: getTopic
      tags: [topics]
      summary: Describe a topic
      description: Its settings, totals and skew, and the state of each partition.
      responses:
        "200":
          description: The topic.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Topic"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    patch:
      operationId: alterTopic
      tags: [topics]
      summary: Change a topic's settings
      description: |
        Changes only the settings given. `partitions` can only grow, which moves keys to other partitions; `warnings`
        then says so. A topic with `compact` or `index_keys` cannot grow, because it keeps each key in one partition. Those
        two and `partitioner` are fixed at creation.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/TopicSettings"
      responses:
        "200":
          description: The topic after the change.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Topic"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteTopic
      tags: [topics]
      summary: Delete a topic
      description: A later topic of the same name inherits none of its records, commits or cursors.
      responses:
        "204":
          description: The topic is gone.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/skew:
    parameters:
      - $ref: "#/components/parameters/TopicName"
    get:
      operationId: getTopicSkew
      tags: [topics]
      summary: Explain uneven partitions
      description: Samples the newest records to find hot keys, names the likely cause, and says what to do.
      parameters:
        - name: sample
          in: query
          description: How many of the newest records to sample. The default is 20,000.
          schema: {type: integer, minimum: 1}
      responses:
        "200":
          description: The report.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SkewReport"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/partitions/{partition}:
    parameters:
      - $ref: "#/components/parameters/TopicName"
      - $ref: "#/components/parameters/Partition"
    get:
      operationId: getPartition
      tags: [topics]
      summary: Describe a partition
      description: One entry of the topic's `partition_states`.
      responses:
        "200":
          description: The partition's state.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PartitionState"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/records:
    parameters:
      - $ref: "#/components/parameters/TopicName"
    post:
      operationId: produce
      tags: [produce]
      summary: Produce records
      description: |
        A record goes to its `partition` if it names one, else to its key's partition. Keyless records spread evenly.
        The request is checked whole before anything is stored. Each partition's share is stored all or nothing, in
        order, at adjacent offsets.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - name: expected_key_offset
          in: query
          description: |
            On a topic with `index_keys` or `compact`, for records that share one key: store them only if that key's newest
            record is at this offset, or with -1 if it has none or that is a tombstone. Otherwise the answer is 409
            `key_conflict` with `key_offset`. Other keys never conflict. An `Idempotency-Key` is checked first.
          schema: {type: integer, format: int64, minimum: -1}
      requestBody:
        $ref: "#/components/requestBodies/Records"
      responses:
        "200":
          description: The records are durable.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProduceResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "422": {$ref: "#/components/responses/SchemaViolation"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: fetchTopic
      tags: [fetch]
      summary: Read a whole topic
      description: |
        Reads all partitions, keeping the order of each and starving none. Send each answer's `cursor` with the next
        request. Partitions that are added later are read from their start.

        If retention has overtaken the cursor, the answer is 410 with the `partition` and a `cursor` that goes on past
        the loss. A partition that has not yet been read from `earliest` never expires. A cursor of a deleted topic gets
        404 `topic_not_found`. If no partition can be read, the answer is 503.

        The filters `key`, `contains` and `match` combine, and are sent again with each cursor. A filtered request does a
        bounded amount of work, so it may answer with no records and `caught_up` false.
      parameters:
        - name: cursor
          in: query
          description: Where an earlier answer ended. Give this or `from`.
          schema: {type: string}
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/ReadLimit"
        - $ref: "#/components/parameters/MaxBytes"
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Encoding"
        - $ref: "#/components/parameters/LastEventID"
        - $ref: "#/components/parameters/AccessToken"
        - name: offsets
          in: query
          description: Where to start, for a consumer that keeps its own offsets, as `0:17,1:4`. Other partitions start at `from`.
          schema: {type: string}
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Clock"
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/KeyBase64"
        - $ref: "#/components/parameters/Contains"
        - $ref: "#/components/parameters/Match"
      responses:
        "200":
          description: The records, in the form that `Accept` asks for. With none to read, the list is empty.
          headers:
            Brock-Cursor:
              description: With NDJSON, the `cursor`.
              schema: {type: string}
            Brock-Caught-Up:
              $ref: "#/components/headers/CaughtUp"
            Brock-Scanned:
              $ref: "#/components/headers/Scanned"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TopicPage"
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/NDJSONRecords"
            text/event-stream:
              schema:
                $ref: "#/components/schemas/EventStream"
        "204": {$ref: "#/components/responses/StreamEnded"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/OffsetExpired"}
        "416": {$ref: "#/components/responses/OffsetOutOfRange"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: eraseKey
      x-example: {parameters: {key: user-7}}
      tags: [topics]
      summary: Erase a key's records
      description: |
        From the answer on, no read and no new backup has the key's earlier records, and their bytes then leave every disk.
        Later records of the key are kept, and other offsets do not change. On a compacted topic a tombstone follows.
        Older backups and sinks keep their copies. A repeat also erases what was written in between.
      parameters:
        - name: key
          in: query
          description: The key as text. Give this or `key_base64`.
          allowEmptyValue: true
          schema: {type: string, example: user-7}
        - name: key_base64
          in: query
          description: The key as bytes in base64.
          schema: {type: string}
      responses:
        "204":
          description: The key's records are erased.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/partitions/{partition}/records:
    parameters:
      - $ref: "#/components/parameters/TopicName"
      - $ref: "#/components/parameters/Partition"
    post:
      operationId: producePartition
      tags: [produce]
      summary: Produce records to one partition
      description: Stores the records all or nothing, in order, at adjacent offsets.
      parameters:
        - name: expected_offset
          in: query
          description: |
            Store only if the partition ends at this offset. Otherwise the answer is 409 `offset_conflict` with
            `log_end_offset`. An `Idempotency-Key` is checked first.
          schema: {type: integer, format: int64, minimum: 0}
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        $ref: "#/components/requestBodies/Records"
      responses:
        "200":
          description: The records are durable.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProduceResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "422": {$ref: "#/components/responses/SchemaViolation"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: fetchPartition
      tags: [fetch]
      summary: Read one partition
      description: Starts at one of `offset`, `from` and `last`, or else at the earliest record. It takes the filters of the topic's route.
      parameters:
        - name: offset
          in: query
          description: The first offset to read. One below the start gets 410, and one past the end gets 416.
          schema: {type: integer, format: int64, minimum: 0}
        - name: last
          in: query
          description: Start this many offsets before the end.
          schema: {type: integer, format: int64, minimum: 0}
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/ReadLimit"
        - $ref: "#/components/parameters/MaxBytes"
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Encoding"
        - $ref: "#/components/parameters/LastEventID"
        - $ref: "#/components/parameters/AccessToken"
        - name: until_offset
          in: query
          description: The offset before which the read ends, as an earlier answer gave it. Give this or `until`.
          schema: {type: integer, format: int64, minimum: 0}
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Clock"
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/KeyBase64"
        - $ref: "#/components/parameters/Contains"
        - $ref: "#/components/parameters/Match"
      responses:
        "200":
          description: The records, in the form that `Accept` asks for. With none to read, the list is empty.
          headers:
            Brock-Next-Offset:
              description: With NDJSON, the `next_offset`.
              schema: {type: integer, format: int64}
            Brock-Caught-Up:
              $ref: "#/components/headers/CaughtUp"
            Brock-Scanned:
              $ref: "#/components/headers/Scanned"
            Brock-Until-Offset:
              description: With NDJSON, the `until_offset`.
              schema: {type: integer, format: int64}
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PartitionPage"
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/NDJSONRecords"
            text/event-stream:
              schema:
                $ref: "#/components/schemas/EventStream"
        "204": {$ref: "#/components/responses/StreamEnded"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/OffsetExpired"}
        "416": {$ref: "#/components/responses/OffsetOutOfRange"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: trimPartition
      x-example: {parameters: {before: 1}}
      tags: [topics]
      summary: Delete a partition's oldest records
      description: Raises `log_start_offset`. The remaining records keep their offsets.
      parameters:
        - name: before
          in: query
          required: true
          description: The new start. One past the end gets 416.
          schema: {type: integer, format: int64, minimum: 0}
      responses:
        "200":
          description: The partition's new state.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PartitionState"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "416": {$ref: "#/components/responses/OffsetOutOfRange"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/partitions/{partition}/records/{offset}:
    parameters:
      - $ref: "#/components/parameters/TopicName"
      - $ref: "#/components/parameters/Partition"
      - $ref: "#/components/parameters/Offset"
    get:
      operationId: getRecord
      tags: [fetch]
      summary: Read one record
      description: An offset that compaction has removed gets 404 `record_not_found`.
      parameters:
        - $ref: "#/components/parameters/Encoding"
      responses:
        "200":
          description: The record.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/OffsetExpired"}
        "416": {$ref: "#/components/responses/OffsetOutOfRange"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/partitions/{partition}/records/{offset}/value:
    parameters:
      - $ref: "#/components/parameters/TopicName"
      - $ref: "#/components/parameters/Partition"
      - $ref: "#/components/parameters/Offset"
    get:
      operationId: getRecordValue
      tags: [fetch]
      summary: Read one record's value
      description: The value alone, with no envelope.
      responses:
        "200":
          description: JSON if the value was produced as JSON, else its bytes.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Value"
            application/octet-stream:
              schema: {type: string, format: binary}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/OffsetExpired"}
        "416": {$ref: "#/components/responses/OffsetOutOfRange"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/latest:
    parameters:
      - $ref: "#/components/parameters/TopicName"
    get:
      operationId: getLatestRecord
      x-example:
        before:
          - {operation: createTopic, parameters: {topic: profiles}, body: {compact: true}}
          - {operation: produce, parameters: {topic: profiles}, body: {key: user-7, value: {plan: pro}}}
        parameters: {topic: profiles, key: user-7}
      tags: [fetch]
      summary: Read a key's newest record
      description: For topics with `compact` or `index_keys`. If the key has no record, or its newest is a tombstone, the answer is 404 `record_not_found`.
      parameters:
        - name: key
          in: query
          description: The key as text. Give this or `key_base64`.
          allowEmptyValue: true
          schema: {type: string, example: user-7}
        - name: key_base64
          in: query
          description: The key as bytes in base64.
          schema: {type: string}
        - $ref: "#/components/parameters/Encoding"
      responses:
        "200":
          description: The key's newest record.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/topics/{topic}/ingest:
    parameters:
      - $ref: "#/components/parameters/TopicName"
    post:
      operationId: ingest
      x-example: {parameters: {key_field: customer}, body: [{customer: user-8, total: 5.00}]}
      tags: [produce]
      summary: Produce plain data
      description: |
        Turns a webhook's body or a file into records. `format`, or else `Content-Type`, says how.

        | `format` | `Content-Type` | Records |
        |---|---|---|
        | `json` | `application/json`, `*+json` | One for each document, or for each element of a top-level array |
        | `ndjson` | `application/x-ndjson` | One for each line |
        | `csv`, `tsv` | `text/csv`, `text/tab-separated-values` | One object for each row, named by the header row; cells stay strings |
        | `lines` | `text/plain` | One string for each line |
        | `form` | | One object of strings, from a URL-encoded form |
        | `raw` | `application/octet-stream` | One, byte for byte |

        With no `format`, a body of the form type or no type must be JSON; any other gets 415. A fault anywhere in the body
        is a 400 that gives the line, and nothing is stored.
      parameters:
        - name: format
          in: query
          description: Overrides `Content-Type`.
          schema: {type: string, enum: [json, ndjson, csv, tsv, lines, form, raw]}
        - name: split
          in: query
          description: Set to false to keep a top-level JSON array as one record.
          schema: {type: boolean}
        - name: key
          in: query
          description: One key for all records.
          allowEmptyValue: true
          schema: {type: string}
        - name: key_field
          in: query
          description: |
            The column, member or JSON Pointer that holds each record's key. Several, separated by commas, are joined by
            `:`, with `\` escaping any `:` or `\` in a part. A row that lacks the field is a 400. An empty or null one
            makes its record keyless, with a warning. With `format=raw` the body must be JSON or a form.
          schema: {type: string, example: customer_id}
        - name: timestamp_field
          in: query
          description: The column, member or JSON Pointer that holds each record's timestamp.
          schema: {type: string}
        - name: timestamp_unit
          in: query
          description: The unit of numeric timestamps, which cannot be read without it.
          schema: {type: string, enum: [s, ms, us, ns]}
        - name: date_order
          in: query
          description: How to read a date such as 03/04/2026 or 03.04.26, `dmy`, `mdy` or `ymd`. Without it, such a date is a 400.
          schema: {type: string, example: dmy}
        - name: timezone
          in: query
          description: The zone of times that state none. The default is UTC.
          schema: {type: string, example: Europe/Berlin}
        - name: partition
          in: query
          description: One partition for all records.
          schema: {type: integer, minimum: 0}
        - name: keep_headers
          in: query
          description: Request headers to copy into each record, separated by commas. `ce-*` is a prefix. Credentials are never copied.
          schema: {type: string, example: X-GitHub-Event}
        - name: idempotency_header
          in: query
          description: The request header that serves as `Idempotency-Key`.
          schema: {type: string, example: X-GitHub-Delivery}
        - name: charset
          in: query
          description: The encoding of text that is neither UTF-8 nor marked as UTF-16.
          schema: {type: string, example: windows-1252}
        - name: delimiter
          in: query
          description: The CSV separator. By default it is detected.
          schema: {type: string}
        - name: columns
          in: query
          description: The column names, separated by commas, of a CSV body that has no header row.
          schema: {type: string, example: "customer_id,total"}
        - name: skip_rows
          in: query
          description: How many leading rows of text to leave out.
          schema: {type: integer, minimum: 0}
        - name: allow_empty
          in: query
          description: Accept a body with no records, which is otherwise a 400.
          schema: {type: boolean}
        - name: key_fallback
          in: query
          description: |
            The fields to use where `key_field` is missing, null or empty: as many as it has, or several such sets, which
            are tried in turn.
          schema: {type: string, example: /before/id}
        - name: key_optional
          in: query
          description: Store a record that lacks `key_field` as keyless, with a warning.
          schema: {type: boolean}
        - name: idempotency_field
          in: query
          description: |
            For a body of one record, the member or JSON Pointer that holds its delivery id. A repeat has the same token, id
            and key, whatever else differs. It replaces `Idempotency-Key`.
          schema: {type: string, example: event_id}
        - name: invalid_text
          in: query
          description: What to do with bytes that are not text, `refuse` (the default) or `replace` with U+FFFD and a warning.
          schema: {type: string, example: replace}
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/AccessToken"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Value"
          application/x-ndjson:
            schema: {type: string}
          text/csv:
            schema: {type: string, example: "customer_id,total\n7,19.90\n"}
          text/tab-separated-values:
            schema: {type: string}
          text/plain:
            schema: {type: string}
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: The records are durable.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/IngestResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "422": {$ref: "#/components/responses/SchemaViolation"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/groups:
    get:
      operationId: listGroups
      tags: [groups]
      summary: List groups
      description: Sorted by name. Shows the groups that the token may use. A partition that has no leader is marked `unavailable`.
      parameters:
        - $ref: "#/components/parameters/ListLimit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: One page of groups.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GroupList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/groups/{group}:
    parameters:
      - $ref: "#/components/parameters/GroupName"
    get:
      operationId: getGroup
      x-example: {before: [{operation: poll}]}
      tags: [groups]
      summary: Describe a group
      description: Its members, and its progress and lag on each partition.
      parameters:
        - name: partial
          in: query
          description: If true, a partition that has no leader is marked `unavailable`. Otherwise it makes the answer a 503.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: The group.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Group"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteGroup
      x-example: {before: [{operation: resetGroup}]}
      tags: [groups]
      summary: Delete a group
      description: Forgets its commits. While it has members, the answer is 409 `group_active`.
      responses:
        "204":
          description: The group is gone.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/groups/{group}/members/{member}/poll:
    parameters:
      - $ref: "#/components/parameters/GroupName"
      - $ref: "#/components/parameters/MemberName"
    post:
      operationId: poll
      tags: [groups]
      summary: Join a group and read
      description: |
        The first poll joins the group and already returns records. Send each answer's `cursor` with the next poll, so
        that a repeated poll skips nothing. Nothing is committed unless you ask. A poll that fails may have made its commit.

        Without a cursor, the member keeps its partitions and starts again from the committed offsets. As soon as the
        new cursor is used, older cursors of that member name get 409 `member_replaced`: a client that gets it must stop.
        After 409 `member_expired` or `fenced`, poll again without a cursor.

        Each partition has one owner, and spare members get none. A partition that must move is no longer delivered. It
        is handed over once its owner has committed all that it received, leaves or expires, and at the latest after
        `processing_timeout`. The other partitions do not pause.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PollRequest"
      responses:
        "200":
          description: The next records, which may be none.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PollResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/groups/{group}/members/{member}/heartbeat:
    parameters:
      - $ref: "#/components/parameters/GroupName"
      - $ref: "#/components/parameters/MemberName"
    post:
      operationId: heartbeat
      x-example: {before: [{operation: poll, keep: cursor}], body: {cursor: $CURSOR}}
      tags: [groups]
      summary: Keep a member alive
      description: For work that takes longer than `session_timeout` between two polls.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HeartbeatRequest"
      responses:
        "200":
          description: The member is alive.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HeartbeatResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/groups/{group}/members/{member}:
    parameters:
      - $ref: "#/components/parameters/GroupName"
      - $ref: "#/components/parameters/MemberName"
    delete:
      operationId: leaveGroup
      x-example: {before: [{operation: poll}]}
      tags: [groups]
      summary: Leave a group
      description: Hands the member's partitions to the others at once. It commits nothing.
      parameters:
        - name: cursor
          in: query
          description: The member's cursor. With it, the leave of a member that has been replaced changes nothing.
          schema: {type: string}
      responses:
        "204":
          description: The member has left.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/groups/{group}/commits:
    parameters:
      - $ref: "#/components/parameters/GroupName"
    post:
      operationId: commit
      x-example: {before: [{operation: poll, keep: cursor}], body: {cursor: $CURSOR}}
      tags: [groups]
      summary: Commit offsets
      description: |
        A commit is all or nothing, never moves back, and creates its group if need be.

        - `cursor` alone commits that poll. It is 409 `fenced` if it would advance a partition that has since been
          moved, reset or deleted.
        - `cursor` with `offsets` commits only those. An offset below the commit changes nothing, and one beyond what
          the cursor has read is `fenced`.
        - `offsets` alone is for consumers that never join. It is 409 `group_active` while a member reads the topic, 409
          `commit_behind` below the commit (use reset), and 416 past the end.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CommitRequest"
      responses:
        "200":
          description: The offsets as now committed.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OffsetList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "416": {$ref: "#/components/responses/OffsetOutOfRange"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listCommits
      x-example: {before: [{operation: resetGroup}]}
      tags: [groups]
      summary: Read a group's commits
      description: Commits last until the group or the topic is deleted.
      parameters:
        - name: topic
          in: query
          description: Only the commits on this topic.
          schema: {type: string}
      responses:
        "200":
          description: The committed offsets.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OffsetList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/groups/{group}/reset:
    parameters:
      - $ref: "#/components/parameters/GroupName"
    post:
      operationId: resetGroup
      tags: [groups]
      summary: Move a group's offsets
      description: |
        Moves commits in either direction, and creates the group if need be. Live members go on from the new offsets,
        and their older cursors cannot undo the reset.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ResetRequest"
      responses:
        "200":
          description: The new offsets.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OffsetList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/OffsetExpired"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "416": {$ref: "#/components/responses/OffsetOutOfRange"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/transactions:
    post:
      operationId: transact
      x-example:
        before:
          - {operation: createTopic, parameters: {topic: invoices}, body: {partitions: 1}}
          - {operation: poll, keep: cursor}
        body:
          produce: [{topic: invoices, records: [{key: user-7, value: {due: 19.90}}]}]
          commit: {group: billing, cursor: $CURSOR}
      tags: [transactions]
      summary: Produce and commit atomically
      description: |
        Stores all the records and makes the commit, or does neither, through any crash or failover. Partitions may show
        their shares at slightly different moments, but no reader sees a record of a transaction that fails.

        `commit` covers exactly one poll. Its cursor must still own every partition that the poll gave records of, and
        each must be committed exactly up to where that poll began; otherwise the answer is 409 `fenced`. If that very
        poll is already committed, it is 409 `already_committed`.

        An `Idempotency-Key` is checked first. It is scoped to the group, or without `commit` to the first topic, and
        lasts at least 10 minutes.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/TransactionRequest"
      responses:
        "200":
          description: The records and the commit are durable.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TransactionResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "422": {$ref: "#/components/responses/SchemaViolation"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listTransactions
      tags: [transactions]
      summary: List the open transactions of Kafka's clients
      description: |
        Sorted by transactional id. Shows the ids on which the token has `transaction`. Readers of a partition wait
        at the first record of a transaction until that has ended.
      parameters:
        - $ref: "#/components/parameters/ListLimit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: One page of transactions.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OpenTransactionList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/transactions/{id}:
    parameters:
      - name: id
        in: path
        required: true
        description: The transactional id, percent-encoded.
        example: billing-1
        schema: {type: string}
    delete:
      operationId: abortTransaction
      tags: [transactions]
      summary: Abort the open transaction of a Kafka client
      description: Its records and offsets are discarded, and its producer is fenced. One that is already committing is not undone.
      responses:
        "204":
          description: The transaction is aborted, or none was open.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/queues:
    get:
      operationId: listQueues
      tags: [queues]
      summary: List queues
      description: Sorted by name. Shows the queues that the token may use.
      parameters:
        - $ref: "#/components/parameters/ListLimit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: One page of queues.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/QueueList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/queues/{queue}:
    parameters:
      - $ref: "#/components/parameters/QueueName"
    put:
      operationId: createQueue
      tags: [queues]
      summary: Create a queue
      description: |
        `topic` is required, and must exist. Safe to repeat: if the queue exists and has every setting given, the answer is
        200. If a setting differs, it is 409 `queue_exists`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/QueueSettings"
      responses:
        "200":
          description: The queue already existed with these settings.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Queue"
        "201":
          description: The queue was created.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Queue"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: getQueue
      x-example: {before: [{operation: createQueue}]}
      tags: [queues]
      summary: Describe a queue
      description: Its settings and counts.
      responses:
        "200":
          description: The queue.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Queue"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    patch:
      operationId: alterQueue
      x-example: {before: [{operation: createQueue}], body: {max_attempts: 5}}
      tags: [queues]
      summary: Change a queue's settings
      description: Changes only the settings given. `topic`, `from` and `ordered` are fixed at creation.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/QueueSettings"
      responses:
        "200":
          description: The queue after the change.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Queue"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteQueue
      x-example: {before: [{operation: createQueue}]}
      tags: [queues]
      summary: Delete a queue
      description: Its topic and its dead-letter topic stay.
      responses:
        "204":
          description: The queue is gone.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/queues/{queue}/receive:
    parameters:
      - $ref: "#/components/parameters/QueueName"
    post:
      operationId: receive
      x-example: {before: [{operation: createQueue}]}
      tags: [queues]
      summary: Take records to work on
      description: |
        Each record is leased to the caller, and is not given again before the lease ends. One that is not acknowledged by then
        has failed an attempt. A paused queue gives none, and a push queue refuses. A receive that fails may have made its `ack`.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReceiveRequest"
      responses:
        "200":
          description: The records, which may be none.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReceiveResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/queues/{queue}/ack:
    parameters:
      - $ref: "#/components/parameters/QueueName"
    post:
      operationId: ack
      x-example: {before: [{operation: createQueue}, {operation: receive, keep: receipt}], body: {receipts: [$RECEIPT]}}
      tags: [queues]
      summary: Acknowledge records
      description: Once answered, the records never come again. Safe to repeat.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/AckRequest"
      responses:
        "200":
          description: Done, for every receipt that is not listed as stale.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReceiptResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/queues/{queue}/nack:
    parameters:
      - $ref: "#/components/parameters/QueueName"
    post:
      operationId: nack
      x-example: {before: [{operation: createQueue}, {operation: receive, keep: receipt}], body: {receipts: [$RECEIPT], error: the mail server is down}}
      tags: [queues]
      summary: Give records back as failed
      description: Each comes again after the backoff, or after its last attempt goes to the dead-letter topic. Safe to repeat.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NackRequest"
      responses:
        "200":
          description: Done, for every receipt that is not listed as stale.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReceiptResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/queues/{queue}/extend:
    parameters:
      - $ref: "#/components/parameters/QueueName"
    post:
      operationId: extend
      x-example: {before: [{operation: createQueue}, {operation: receive, keep: receipt}], body: {receipts: [$RECEIPT], lease: 1m}}
      tags: [queues]
      summary: Extend leases
      description: Each lease then ends no sooner than `lease` from now.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ExtendRequest"
      responses:
        "200":
          description: Done, for every receipt that is not listed as stale.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReceiptResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/queues/{queue}/redrive:
    parameters:
      - $ref: "#/components/parameters/QueueName"
    post:
      operationId: redrive
      x-example: {before: [{operation: createQueue}]}
      tags: [queues]
      summary: Try the dead letters again
      description: |
        Gives this queue the letters that it wrote, each once, from attempt 1 and behind the waiting records of its key. They
        stay in the dead-letter topic, and no other reader of the queue's topic gets them.
      responses:
        "200":
          description: How many letters are waiting again.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RedriveResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/hooks:
    get:
      operationId: listHooks
      tags: [hooks]
      summary: List hooks
      description: Sorted by name, without secrets.
      parameters:
        - $ref: "#/components/parameters/ListLimit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: One page of hooks.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HookList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/hooks/{hook}:
    parameters:
      - $ref: "#/components/parameters/HookName"
    put:
      operationId: putHook
      tags: [hooks]
      summary: Create or replace a hook
      description: |
        Needs `admin`, and is safe to repeat. If the secret changes, the old one verifies for another day; to end that at
        once, delete the hook first. The topic must exist, and cannot be compacted.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HookSettings"
      responses:
        "200":
          description: The hook was replaced.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Hook"
        "201":
          description: The hook was created.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Hook"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: getHook
      x-example: {before: [{operation: putHook}]}
      tags: [hooks]
      summary: Describe a hook
      description: The secret is never shown.
      responses:
        "200":
          description: The hook.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Hook"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteHook
      x-example: {before: [{operation: putHook}]}
      tags: [hooks]
      summary: Delete a hook
      description: Its topic and records stay.
      responses:
        "204":
          description: The hook is deleted.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/hooks/{hook}/events:
    parameters:
      - $ref: "#/components/parameters/HookName"
    post:
      operationId: deliverEvent
      x-example:
        before: [{operation: putHook}]
        parameters: {X-Hub-Signature-256: sha256=230cd7dc06d721e76a9323e2afedfe61124631e332a80477106786593375835e}
        body: {zen: Hello}
      tags: [hooks]
      summary: Deliver a webhook
      description: |
        This is the URL to give the sender. It takes no token: the sender's signature is checked, and a bad one is 401.
        The event becomes one record, with the headers `brock-event-type` and `brock-event-id`. A redelivery within 3 days,
        or the topic's `dedupe_window` if that is longer, is a duplicate. The query and `Authorization` are ignored.
      security: []
      parameters:
        - name: X-Hub-Signature-256
          in: header
          description: GitHub's signature. Each other sender has headers of its own.
          schema: {type: string}
      requestBody:
        required: true
        description: The event as the sender sends it, whatever its type.
        content:
          application/json:
            schema: {}
      responses:
        "200":
          description: The event is stored, or was a handshake. The answer to a form from Slack has no body, which Slack would show to its user.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EventResult"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/tokens:
    post:
      operationId: createToken
      tags: [tokens]
      summary: Create a token
      description: The secret appears in this answer only; the server keeps a hash of it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/TokenRequest"
      responses:
        "201":
          description: The token, with its secret.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Token"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedMediaType"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listTokens
      tags: [tokens]
      summary: List tokens
      description: Sorted by name, without secrets.
      responses:
        "200":
          description: All tokens.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TokenList"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/tokens/{name}:
    parameters:
      - name: name
        in: path
        required: true
        description: The token's name.
        example: shop
        schema:
          $ref: "#/components/schemas/Name"
    delete:
      operationId: deleteToken
      x-example: {before: [{operation: createToken}]}
      tags: [tokens]
      summary: Revoke a token
      description: Every node refuses the token from this answer on.
      responses:
        "204":
          description: The token is revoked.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/cluster:
    get:
      operationId: getCluster
      tags: [operating]
      summary: Describe the cluster
      description: The nodes as this node sees them. A single node is a cluster of one.
      responses:
        "200":
          description: The cluster.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Cluster"
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/cluster/nodes/{id}:
    parameters:
      - name: id
        in: path
        required: true
        description: The node's id.
        example: 2
        schema: {type: integer, minimum: 1}
    delete:
      operationId: removeNode
      tags: [operating]
      summary: Remove a node
      description: Moves the node's replicas to other nodes, and then removes it. Watch `GET /v1/cluster` for the end.
      responses:
        "202":
          description: The removal has begun.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/backup:
    get:
      operationId: backup
      tags: [operating]
      summary: Download a backup
      description: |
        Streams an archive of topics, records, groups and tokens. It holds everything acknowledged before the request
        began, only whole transactions, and no commit past a partition's end. `brock restore` reads it, refuses a
        truncated one, and voids old cursors.
      responses:
        "200":
          description: The archive.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /healthz:
    get:
      operationId: getHealth
      tags: [operating]
      summary: Check that the process is alive
      description: For liveness probes.
      security: []
      responses:
        "200":
          description: The process is alive.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Health"
        default: {$ref: "#/components/responses/Failure"}

  /readyz:
    get:
      operationId: getReadiness
      tags: [operating]
      summary: Check that the node can serve
      description: For readiness probes and load balancers.
      security: []
      responses:
        "200":
          description: The node can serve.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Health"
        "503":
          $ref: "#/components/responses/Unavailable"
        default: {$ref: "#/components/responses/Failure"}

  /metrics:
    get:
      operationId: getMetrics
      tags: [operating]
      summary: Read metrics
      description: Any valid token may read them.
      responses:
        "200":
          description: Metrics in the Prometheus text format.
          content:
            text/plain:
              schema: {type: string}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /openapi.yaml:
    get:
      operationId: getSpec
      tags: [operating]
      summary: Read this specification
      description: The version that this server implements.
      security: []
      responses:
        "200":
          description: The OpenAPI document.
          content:
            application/yaml: {}
        default: {$ref: "#/components/responses/Failure"}

  /docs:
    get:
      operationId: getDocs
      tags: [operating]
      summary: Open the API reference
      description: This specification as a web page.
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html:
              schema: {type: string}
        default: {$ref: "#/components/responses/Failure"}

  /:
    get:
      operationId: getConsole
      tags: [operating]
      summary: Open the web console
      description: The page needs no token; the API calls that it makes do.
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html:
              schema: {type: string}
        default: {$ref: "#/components/responses/Failure"}

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: Required once the server has `BROCK_ADMIN_TOKEN`. Send that token, or one made by `POST /v1/tokens`.

  parameters:
    TopicName:
      name: topic
      in: path
      required: true
      description: The topic's name.
      schema:
        $ref: "#/components/schemas/Name"
    GroupName:
      name: group
      in: path
      required: true
      description: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
      example: billing
      schema:
        type: string
    QueueName:
      name: queue
      in: path
      required: true
      description: The queue's name.
      example: mailer
      schema:
        $ref: "#/components/schemas/Name"
    HookName:
      name: hook
      in: path
      required: true
      description: The hook's name.
      example: github
      schema:
        $ref: "#/components/schemas/Name"
    MemberName:
      name: member
      in: path
      required: true
      description: The member's name, which the client chooses. No two running consumers of a group may share one.
      example: w1
      schema:
        $ref: "#/components/schemas/Name"
    Partition:
      name: partition
      in: path
      required: true
      description: The partition's number, from 0.
      example: 2
      schema: {type: integer, minimum: 0}
    Offset:
      name: offset
      in: path
      required: true
      description: The record's offset.
      schema: {type: integer, format: int64, minimum: 0}
    ListLimit:
      name: limit
      in: query
      description: The most entries to return. The default is 1,000.
      schema: {type: integer, minimum: 1}
    After:
      name: after
      in: query
      description: Return only names that sort after this one.
      schema: {type: string}
    From:
      name: from
      in: query
      description: Where to start. The default is `earliest`.
      schema:
        $ref: "#/components/schemas/Position"
    Until:
      name: until
      in: query
      description: Where the read ends, found as `from` is. A cursor remembers it. At that end `caught_up` is true, and nothing waits.
      schema:
        $ref: "#/components/schemas/Position"
    Clock:
      name: clock
      in: query
      description: Which time `from` and `until` mean.
      schema:
        $ref: "#/components/schemas/ClockName"
    Key:
      name: key
      in: query
      description: Only the records of this key. With `index_keys` that costs what the key has, and otherwise a scan.
      allowEmptyValue: true
      schema: {type: string}
    KeyBase64:
      name: key_base64
      in: query
      description: As `key`, for bytes in base64.
      schema: {type: string}
    Contains:
      name: contains
      in: query
      description: Only records whose stored value has these bytes.
      schema: {type: string}
    Match:
      name: match
      in: query
      description: Only JSON values that contain this JSON, as PostgreSQL's `@>`. Numbers compare by value. `{}` means none.
      schema: {type: string, example: '{"status":"paid"}'}
    ReadLimit:
      name: limit
      in: query
      description: The most records to return; a read may return fewer. The default is 1,000.
      schema: {type: integer, minimum: 1, maximum: 100000}
    MaxBytes:
      name: max_bytes
      in: query
      description: The most record bytes to return, though one record is returned whatever its size. The default is 4 MiB.
      schema: {type: integer, format: int64, minimum: 1, maximum: 33554432}
    Wait:
      name: wait
      in: query
      description: How long to wait for a first record, up to `5m`. By default the answer comes at once.
      schema:
        $ref: "#/components/schemas/Duration"
    Encoding:
      name: encoding
      in: query
      description: With `base64`, every key and value comes as `key_base64` and `value_base64`. A JSON value's bytes are its text.
      schema: {type: string, enum: [base64]}
    LastEventID:
      name: Last-Event-ID
      in: header
      description: Resumes an event stream after this `id`. It wins over the query.
      schema: {type: string}
    AccessToken:
      name: access_token
      in: query
      description: The bearer token, for senders that cannot set a header. Only event streams and `ingest` take it. It is never logged or traced.
      schema: {type: string}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: |
        Makes a write safe to repeat. Within the topic's `dedupe_window`, the same token, route, query and decompressed
        body store nothing more, and get the first offsets with `duplicate` set. This holds for concurrent repeats, and
        across restarts, failovers and added partitions. After `outcome_unknown`, a repeat stores whatever is missing.

        A different request under the same key is never taken for a repeat. It gets 409 `idempotency_conflict` if it
        shares a partition with the first, and may be stored if it does not.
      schema: {type: string, minLength: 1, maxLength: 255}

  headers:
    CaughtUp:
      description: With NDJSON, whether the read reached the end.
      schema: {type: boolean}
    Scanned:
      description: With NDJSON, the `scanned`.
      schema: {type: integer, format: int64}
    RetryAfter:
      description: Seconds to wait before trying again.
      schema: {type: integer}

  requestBodies:
    Records:
      required: true
      description: A list under `records`, one bare record (RecordInput), or NDJSON with a record on each line.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/ProduceRequest"
        application/x-ndjson:
          schema: {type: string, example: "{\"key\":\"user-7\",\"value\":1}\n{\"key\":\"user-8\",\"value\":2}\n"}

  responses:
    BadRequest:
      description: "`invalid_request`: `detail` names the field or line, and the way out."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    Unauthenticated:
      description: "`unauthenticated`: the token is missing, unknown or revoked."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    Forbidden:
      description: "`forbidden`: the token lacks a grant, or the request's origin or host is not allowed."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    NotFound:
      description: "`topic_not_found`, `partition_not_found`, `record_not_found`, `group_not_found`, `queue_not_found`, `hook_not_found` or `not_found`."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    Conflict:
      description: "`topic_exists`, `queue_exists`, `token_exists`, `offset_conflict`, `key_conflict`, `idempotency_conflict`, `fenced`, `member_expired`, `member_replaced`, `group_active`, `commit_behind` or `already_committed`."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    OffsetExpired:
      description: "`offset_expired`: the offset is below the start. The problem carries both bounds."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    TooLarge:
      description: "`too_large`: `detail` states the limit."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    UnsupportedMediaType:
      description: "`unsupported_media_type`: `detail` names the choices."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    SchemaViolation:
      description: "`schema_violation`: a value does not meet its topic's `schema`. `detail` names the record and the place in it."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    StreamEnded:
      description: Only for an event stream that reconnects after it has reached `until`. It stops an `EventSource`.
    OffsetOutOfRange:
      description: "`offset_out_of_range`: the offset is past the end. The problem carries both bounds."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    Overloaded:
      description: "`overloaded`: the node is at one of its bounds. Retriable."
      headers:
        Retry-After:
          $ref: "#/components/headers/RetryAfter"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    Unavailable:
      description: "`unavailable` (nothing was stored) or `outcome_unknown` (some of it may be, now or later). Retriable."
      headers:
        Retry-After:
          $ref: "#/components/headers/RetryAfter"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    DiskFull:
      description: "`disk_full`: free space is below the node's floor. Retriable."
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    Failure:
      description: Any other failure, such as 405 `method_not_allowed`, 408 `request_timeout` for a body that stalled, or 500 `data_corrupt` or `internal`.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"

  schemas:
    Name:
      type: string
      description: Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
      pattern: "^[a-zA-Z0-9._-]{1,249}$"
      example: orders
    Duration:
      type: string
      description: |
        A number and a unit, such as `500ms`, `30s`, `1h30m`, `7d` or `7y` (of 365 days). Only `0` needs no unit. Answers
        use the largest of d, h, m, s and ms that divides the duration.
      example: 30s
    Time:
      type: string
      format: date-time
      x-go-type: string
      description: RFC 3339, in UTC, to the millisecond.
      example: "2026-03-04T10:00:00.000Z"
    Position:
      type: string
      description: |
        `earliest`, `latest`, a time, or a negative duration such as `-15m`. A time is RFC 3339 (a space may stand for `T`
        or `+`). Its seconds or its whole time of day may be left out, and with no zone it is UTC. It means the lowest offset
        whose timestamp is at or after it, or else the end. A position becomes offsets once, during the request.
      example: earliest
    ClockName:
      type: string
      description: "`record` (the default) is the record's timestamp. `stored` is when the server stored it, which no producer can spoil."
      example: stored
    Value:
      description: Any JSON but `null`. It keeps its digits, member order and escapes, and loses only the whitespace between tokens.
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
      example: {total: 19.90}
    HeaderList:
      type: array
      description: All of a record's headers, in order. It is present where `headers` cannot hold them, and in a produce it wins over `headers`.
      items:
        $ref: "#/components/schemas/ListedHeader"
    ListedHeader:
      type: object
      description: A header with neither `value` nor `value_base64` is null. The `_base64` forms are for bytes that are not UTF-8.
      properties:
        name: {type: string}
        name_base64: {type: string, format: byte}
        value: {type: string}
        value_base64: {type: string, format: byte}
    Headers:
      type: object
      description: Up to 128 strings by name. They keep their order and case.
      additionalProperties: {type: string}
      example: {source: checkout}

    Problem:
      type: object
      description: An RFC 9457 problem.
      required: [title, status, code, retriable, detail]
      properties:
        title:
          x-order: 1
          type: string
          description: A short name for the kind of failure.
        status:
          x-order: 2
          type: integer
          description: The HTTP status.
        code:
          x-order: 3
          type: string
          description: The stable name to act on. New codes may appear.
        retriable:
          x-order: 4
          type: boolean
          description: Whether the same request may succeed later.
        detail:
          x-order: 5
          type: string
          description: What was wrong, where, and what to do.
        partition:
          x-order: 6
          type: integer
          description: The partition concerned.
        log_start_offset:
          x-order: 7
          type: integer
          format: int64
          description: The partition's first offset.
        log_end_offset:
          x-order: 8
          type: integer
          format: int64
          description: The partition's next offset to be written.
        from_offset:
          x-order: 9
          type: integer
          format: int64
          description: With `data_corrupt`, the first damaged offset.
        to_offset:
          x-order: 10
          type: integer
          format: int64
          description: With `data_corrupt`, the first offset after the damage.
        cursor:
          x-order: 11
          type: string
          description: With `offset_expired` on a topic-wide read, a cursor that goes on past the loss.
        key_offset:
          x-order: 12
          type: integer
          format: int64
          description: With `key_conflict`, the offset of the key's newest record, or -1 if it has none or that is a tombstone.
      example:
        title: Offset expired
        status: 410
        code: offset_expired
        retriable: false
        detail: offset 3 of orders/0 was removed by retention; the log now starts at 120
        log_start_offset: 120
        log_end_offset: 480

    TopicSettings:
      type: object
      description: Settings to create a topic with, or to change. The defaults apply at creation.
      properties:
        partitions:
          type: integer
          description: From 1 (the default) to 1,024.
        replication_factor:
          type: integer
          description: At most the number of nodes. The default is 3, or the number of nodes if that is lower.
        partitioner:
          type: string
          description: "`murmur2` (the default) places keys as Kafka's Java client does, and `crc32` as librdkafka does."
        retention_time:
          type: string
          description: A duration or `forever`, counted from when the server stored a record. The default is `7d`, or `forever` with `compact` or `index_keys`.
        retention_bytes:
          type: integer
          format: int64
          description: The `size_bytes` to keep in each partition, oldest records going first. The default, -1, sets no limit.
        compact:
          type: boolean
          description: Keep at least the newest record of each key. Records then need a key, and go only to its partition.
        tombstone_retention:
          type: string
          description: How long a compacted topic keeps a tombstone; a slower reader can miss a deletion. The default is `1d`.
        dedupe_window:
          type: string
          description: How long an `Idempotency-Key` is remembered, up to `30d`. The default is `10m`.
        max_record_bytes:
          type: integer
          format: int64
          description: The largest key, value and headers together, up to 8 MiB. The default is 1 MiB.
        index_keys:
          type: boolean
          description: Make a read by key cost what the key has, and not what the topic has. Records then need a key, and go only to its partition.
        schema:
          description: |
            A JSON Schema (2020-12, or the draft that it names) that every new value must meet. Tombstones pass, and other
            bytes fail. A `$ref` never fetches anything. `{}` means none.
          x-go-type: json.RawMessage
      example: {partitions: 6, retention_time: 30d}
    Topic:
      type: object
      description: A topic, with its settings (see TopicSettings) and totals.
      required: [name, id, partitions, replication_factor, partitioner, retention_time, retention_bytes, compact, tombstone_retention, dedupe_window, max_record_bytes, index_keys, message_count, size_bytes, skew]
      properties:
        name:
          x-order: 1
          $ref: "#/components/schemas/Name"
        id:
          x-order: 2
          type: string
          description: Tells this topic from earlier and later ones of the same name.
        partitions: {type: integer, x-order: 3}
        replication_factor: {type: integer, x-order: 4}
        partitioner: {type: string, x-order: 5}
        retention_time: {type: string, x-order: 6}
        retention_bytes: {type: integer, format: int64, x-order: 7}
        compact: {type: boolean, x-order: 8}
        tombstone_retention: {type: string, x-order: 9}
        dedupe_window: {type: string, x-order: 10}
        max_record_bytes: {type: integer, format: int64, x-order: 11}
        message_count:
          x-order: 12
          type: integer
          format: int64
          description: The sum over its partitions.
        size_bytes:
          x-order: 13
          type: integer
          format: int64
          description: The sum over its partitions.
        skew:
          x-order: 14
          $ref: "#/components/schemas/Skew"
        partition_states:
          x-order: 15
          type: array
          items:
            $ref: "#/components/schemas/PartitionState"
          description: Left out of lists.
        warnings:
          x-order: 16
          type: array
          items:
            type: string
          description: Consequences of creating or changing the topic that are easy to miss.
        offline_partitions:
          x-order: 17
          type: integer
          description: How many of its partitions have no leader, if any have none.
        under_replicated_partitions:
          x-order: 18
          type: integer
          description: How many of its partitions have a leader and a replica that is not in sync, if any do.
        index_keys: {type: boolean, x-order: 19}
        schema:
          x-order: 20
          description: The JSON Schema that new values must meet, if it has one.
          x-go-type: json.RawMessage
    TopicList:
      type: object
      description: One page of topics.
      required: [topics, has_more]
      properties:
        topics:
          x-order: 1
          type: array
          items:
            $ref: "#/components/schemas/Topic"
        has_more:
          x-order: 2
          type: boolean
          description: If true, ask again with the last name as `after`.
    PartitionState:
      type: object
      description: A partition's bounds and replicas.
      required: [partition, log_start_offset, log_end_offset, message_count, size_bytes, replicas, in_sync]
      properties:
        partition: {type: integer, x-order: 1}
        log_start_offset:
          x-order: 2
          type: integer
          format: int64
          description: The first offset that can be read.
        log_end_offset:
          x-order: 3
          type: integer
          format: int64
          description: The next offset to be written, or the first of an open Kafka transaction.
        message_count:
          x-order: 4
          type: integer
          format: int64
          description: End minus start, also called depth. After compaction or Kafka transactions it is an upper bound.
        size_bytes:
          x-order: 5
          type: integer
          format: int64
          description: The bytes of keys, values and headers held.
        leader:
          x-order: 6
          type: integer
          description: The leading node. Left out while there is none.
        replicas:
          x-order: 7
          type: array
          items:
            type: integer
          description: The nodes that hold a replica.
        in_sync:
          x-order: 8
          type: array
          items:
            type: integer
          description: The nodes whose replica is up to date.
      example: {partition: 0, log_start_offset: 0, log_end_offset: 440, message_count: 440, size_bytes: 88000, leader: 1, replicas: [1], in_sync: [1]}
    Skew:
      type: object
      description: How unevenly a topic's records are spread.
      required: [max_depth, avg_depth, ratio, skewed]
      properties:
        max_depth:
          x-order: 1
          type: integer
          format: int64
          description: The depth of the deepest partition.
        avg_depth: {type: number, format: double, x-order: 2}
        ratio:
          x-order: 3
          type: number
          format: double
          description: "`max_depth` divided by `avg_depth`."
        skewed:
          x-order: 4
          type: boolean
          description: The ratio is above 2, in a topic of at least 100 records.
        hot_partition:
          x-order: 5
          type: integer
          description: The partition that stands out, if one does.
      example: {max_depth: 1600, avg_depth: 635, ratio: 2.52, skewed: true, hot_partition: 4}
    SkewReport:
      type: object
      description: The fields of Skew, and what a sample of the newest records shows.
      required: [max_depth, avg_depth, ratio, skewed, partitions, hot_keys, distinct_keys, keyless_share, cause, advice]
      properties:
        max_depth: {type: integer, format: int64, x-order: 1}
        avg_depth: {type: number, format: double, x-order: 2}
        ratio: {type: number, format: double, x-order: 3}
        skewed: {type: boolean, x-order: 4}
        hot_partition: {type: integer, x-order: 5}
        partitions:
          x-order: 6
          type: array
          items:
            $ref: "#/components/schemas/PartitionLoad"
        hot_keys:
          x-order: 7
          type: array
          items:
            $ref: "#/components/schemas/HotKey"
          description: The most frequent keys, largest share first.
        distinct_keys:
          x-order: 8
          type: integer
          format: int64
          description: An estimate.
        keyless_share:
          x-order: 9
          type: number
          format: double
          description: The share of sampled records with no key, from 0 to 1.
        cause:
          x-order: 10
          type: string
          description: "`none`, `hot_key`, `few_keys`, `explicit_partition` or `added_partitions`. New causes may appear."
        advice:
          x-order: 11
          type: string
          description: What to do, in a sentence.
    PartitionLoad:
      type: object
      description: How much one partition holds and receives.
      required: [partition, depth, records_per_second]
      properties:
        partition: {type: integer, x-order: 1}
        depth: {type: integer, format: int64, x-order: 2}
        records_per_second: {type: number, format: double, x-order: 3}
    HotKey:
      type: object
      description: A frequent key, as `key` or, if it is not text, as `key_base64`.
      required: [partition, share]
      properties:
        key: {type: string, x-order: 1}
        key_base64: {type: string, format: byte, x-order: 2}
        partition: {type: integer, x-order: 3}
        share:
          x-order: 4
          type: number
          format: double
          description: Its share of the sample, from 0 to 1.

    Record:
      type: object
      description: A stored record, in the fields that it was produced with. It has one of `value`, `value_base64` and `tombstone`.
      required: [topic, partition, offset, timestamp]
      properties:
        topic: {type: string}
        partition: {type: integer}
        offset: {type: integer, format: int64}
        timestamp:
          $ref: "#/components/schemas/Time"
        key: {type: string}
        key_base64: {type: string, format: byte}
        value:
          $ref: "#/components/schemas/Value"
        value_base64: {type: string, format: byte}
        tombstone: {type: boolean}
        headers:
          $ref: "#/components/schemas/Headers"
        header_list:
          $ref: "#/components/schemas/HeaderList"
      example:
        topic: orders
        partition: 4
        offset: 17
        timestamp: "2026-03-04T10:00:00.000Z"
        key: user-7
        value: {total: 19.90}
        headers: {source: checkout}
    RecordInput:
      type: object
      description: A record to store. It needs exactly one of `value`, `value_base64` and `tombstone`, and at most one of `key` and `key_base64`.
      properties:
        key:
          type: string
          description: Hashed as its UTF-8 bytes. A JSON number is taken as its text. The empty string is a key; absent or `null` is none.
        key_base64:
          type: string
          format: byte
          description: A key of any bytes.
        value:
          $ref: "#/components/schemas/Value"
        value_base64:
          type: string
          format: byte
          description: A value of any bytes.
        tombstone:
          type: boolean
          description: Deletes the key from a compacted topic.
        headers:
          $ref: "#/components/schemas/Headers"
        header_list:
          $ref: "#/components/schemas/HeaderList"
        timestamp:
          description: An RFC 3339 time, or an integer of milliseconds since 1970 (at least 10^11). The default is the server's clock.
        partition:
          type: integer
          description: Wins over the key.
        topic:
          type: string
          description: Ignored where `offset` is present.
        offset:
          type: integer
          format: int64
          description: Marks a fetched record that is being produced again. It, `topic` and `partition` are then ignored.
      example: {key: user-7, value: {total: 19.90}}
    ProduceRequest:
      type: object
      description: Records to store.
      required: [records]
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/RecordInput"
      example: {records: [{key: user-7, value: {total: 19.90}}]}
    RecordPlace:
      type: object
      description: Where a record was stored.
      required: [partition, offset]
      properties:
        partition: {type: integer}
        offset: {type: integer, format: int64}
    ProduceResult:
      type: object
      description: Where the records were stored.
      required: [records, duplicate]
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/RecordPlace"
          description: In request order.
        duplicate:
          type: boolean
          description: The request repeated an earlier one, whose offsets these are.
      example: {records: [{partition: 4, offset: 17}], duplicate: false}
    IngestResult:
      type: object
      description: What an ingest stored.
      required: [count, partitions, duplicate, warnings]
      properties:
        count:
          x-order: 1
          type: integer
          format: int64
          description: The number of records.
        partitions:
          x-order: 2
          type: array
          items:
            $ref: "#/components/schemas/IngestedRange"
        duplicate:
          x-order: 3
          type: boolean
          description: The request repeated an earlier one, whose offsets these are.
        warnings:
          x-order: 4
          type: array
          items:
            type: string
          description: What was skipped or assumed.
      example: {count: 3, partitions: [{partition: 0, first_offset: 5, last_offset: 7}], duplicate: false, warnings: []}
    IngestedRange:
      type: object
      description: The offsets that one partition's share received, both ends included.
      required: [partition, first_offset, last_offset]
      properties:
        partition: {type: integer, x-order: 1}
        first_offset: {type: integer, format: int64, x-order: 2}
        last_offset: {type: integer, format: int64, x-order: 3}
    PartitionPage:
      type: object
      description: Records of one partition.
      required: [records, next_offset, log_start_offset, log_end_offset, caught_up]
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/Record"
        next_offset:
          type: integer
          format: int64
          description: The `offset` for the next request. It steps over gaps that compaction left.
        log_start_offset: {type: integer, format: int64}
        log_end_offset: {type: integer, format: int64}
        caught_up:
          type: boolean
          description: The read reached the partition's end, or `until_offset`.
        until_offset:
          type: integer
          format: int64
          description: Where the read ends, if it was given an end. Send it with the next request.
        scanned:
          type: integer
          format: int64
          description: With a filter, how many records the read looked at.
    TopicPage:
      type: object
      description: Records of a whole topic.
      required: [records, cursor, caught_up]
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/Record"
        cursor:
          type: string
          description: An opaque, URL-safe string for the next request.
        caught_up:
          type: boolean
          description: The read reached the end of every partition, or its `until`.
        scanned:
          type: integer
          format: int64
          description: With a filter, how many records the read looked at.
        unavailable:
          type: array
          items:
            type: integer
          description: Partitions that have no leader and were not read.
    NDJSONRecords:
      type: string
      description: A Record on each line.
    EventStream:
      type: string
      description: |
        Server-sent events that follow the log without end. Each record is a default-type event with the Record as its
        `data`. An `id` comes at once, in a `position` event with empty data, and after each batch. A comment comes every
        15 s. A stream that must end sends a `problem` event with a Problem. So does a request with `Last-Event-ID` that
        meets a retriable failure, since any status but 200 would stop an `EventSource` for good. At `until`, a
        stream sends an `end` event and closes.

    PollRequest:
      type: object
      description: What to read, and what to commit first.
      required: [topics]
      properties:
        topics:
          type: array
          items:
            $ref: "#/components/schemas/Name"
          description: Up to 100 topics.
        cursor:
          type: string
          description: The cursor of the last poll.
        commit:
          type: boolean
          description: Commit `cursor` before reading on.
        wait:
          type: string
          description: How long to wait for a first record, up to `5m`. An open wait counts as being alive.
        limit:
          type: integer
          description: The most records to return.
        max_bytes:
          type: integer
          format: int64
          description: The most record bytes to return.
        from:
          type: string
          description: A Position for partitions with no commit, fixed when the group first subscribes to the topic. The default is `earliest`. Partitions added later are read from their start.
        clock:
          $ref: "#/components/schemas/ClockName"
        session_timeout:
          type: string
          description: How long the member may be silent before it is removed, from `1s` to `1h`. The default is `30s`.
        processing_timeout:
          type: string
          description: How long the member may hold a partition that must move. The default is `5m`.
        encoding:
          type: string
          description: With `base64`, every key and value comes as `key_base64` and `value_base64`.
      example: {topics: [orders], wait: 10s}
    PollResult:
      type: object
      description: The records of one poll.
      required: [records, cursor, assignment, skipped]
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/Record"
        cursor:
          type: string
          description: Stands for this poll in the next poll, a commit, a heartbeat or a transaction.
        assignment:
          type: array
          items:
            $ref: "#/components/schemas/TopicPartition"
          description: The partitions that the member reads.
        skipped:
          type: array
          items:
            $ref: "#/components/schemas/SkippedRange"
          description: Records that retention removed before the group read them.
    TopicPartition:
      type: object
      description: One partition of a topic.
      required: [topic, partition]
      properties:
        topic: {type: string, x-order: 1}
        partition: {type: integer, x-order: 2}
      example: {topic: orders, partition: 0}
    SkippedRange:
      type: object
      description: Offsets that were lost to retention.
      required: [topic, partition, from_offset, to_offset]
      properties:
        topic: {type: string, x-order: 1}
        partition: {type: integer, x-order: 2}
        from_offset:
          x-order: 3
          type: integer
          format: int64
          description: The first offset lost.
        to_offset:
          x-order: 4
          type: integer
          format: int64
          description: The first offset that is still there.
    HeartbeatRequest:
      type: object
      description: Proof of membership.
      required: [cursor]
      properties:
        cursor:
          type: string
          description: The cursor of the last poll.
    HeartbeatResult:
      type: object
      description: The partitions that a member reads.
      required: [assignment]
      properties:
        assignment:
          type: array
          items:
            $ref: "#/components/schemas/TopicPartition"
    CommittedOffset:
      type: object
      description: A group's position in one partition.
      required: [topic, partition, offset]
      properties:
        topic: {type: string, x-order: 1}
        partition: {type: integer, x-order: 2}
        offset:
          x-order: 3
          type: integer
          format: int64
          description: The next offset to read.
        metadata:
          x-order: 4
          type: string
          description: Up to 4 KiB of your own text.
      example: {topic: orders, partition: 0, offset: 6}
    CommitRequest:
      type: object
      description: A cursor, offsets, or both.
      properties:
        cursor: {type: string}
        offsets:
          type: array
          items:
            $ref: "#/components/schemas/CommittedOffset"
    OffsetList:
      type: object
      description: A group's positions.
      required: [offsets]
      properties:
        offsets:
          type: array
          items:
            $ref: "#/components/schemas/CommittedOffset"
    ResetRequest:
      type: object
      description: Either `topic` and `to`, or `offsets`.
      properties:
        topic: {type: string}
        to:
          $ref: "#/components/schemas/Position"
        clock:
          $ref: "#/components/schemas/ClockName"
        offsets:
          type: array
          items:
            $ref: "#/components/schemas/CommittedOffset"
        dry_run:
          type: boolean
          description: Answer with the offsets, and change nothing.
      example: {topic: orders, to: -15m}
    Group:
      type: object
      description: A consumer group.
      required: [name, state, lag, members, partitions]
      properties:
        name:
          x-order: 1
          type: string
          description: Any text, if a Kafka client made the group.
        state:
          x-order: 2
          type: string
          description: "`empty`, `stable` or `rebalancing`. New states may appear."
        lag:
          x-order: 3
          type: integer
          format: int64
          description: The sum over its partitions that are available.
        members:
          x-order: 4
          type: array
          items:
            $ref: "#/components/schemas/GroupMember"
        partitions:
          x-order: 5
          type: array
          items:
            $ref: "#/components/schemas/GroupPartition"
        unavailable_partitions:
          x-order: 6
          type: integer
          description: How many of its partitions are `unavailable`, if any are.
        kafka:
          x-order: 7
          type: boolean
          description: True while its members are Kafka clients. It then takes no poll and no reset.
    GroupMember:
      type: object
      description: A member of a group.
      required: [name, last_seen, assignment]
      properties:
        name:
          x-order: 1
          type: string
          description: Any text, if the member is a Kafka client.
        last_seen:
          x-order: 2
          $ref: "#/components/schemas/Time"
        assignment:
          x-order: 3
          type: array
          items:
            $ref: "#/components/schemas/TopicPartition"
    GroupPartition:
      type: object
      description: A group's progress on one partition.
      required: [topic, partition, log_end_offset, lag, lag_seconds]
      properties:
        topic: {type: string, x-order: 1}
        partition: {type: integer, x-order: 2}
        member:
          x-order: 3
          type: string
          description: The owner, if there is one.
        committed_offset:
          x-order: 4
          type: integer
          format: int64
          description: The next offset to read, if one is committed.
        log_end_offset: {type: integer, format: int64, x-order: 5}
        lag:
          x-order: 6
          type: integer
          format: int64
          description: Offsets still to read. Those below the partition's start do not count.
        lag_seconds:
          x-order: 7
          type: number
          format: double
          description: How long ago the oldest unread record was stored.
        unavailable:
          x-order: 8
          type: boolean
          description: True if the partition has no leader, so that its end is not known. `log_end_offset` is then the group's position, and both lags are 0.
      example: {topic: orders, partition: 0, member: w1, committed_offset: 6, log_end_offset: 18, lag: 12, lag_seconds: 3.5}
    GroupList:
      type: object
      description: One page of groups.
      required: [groups, has_more]
      properties:
        groups:
          x-order: 1
          type: array
          items:
            $ref: "#/components/schemas/Group"
        has_more:
          x-order: 2
          type: boolean
          description: If true, ask again with the last name as `after`.

    TransactionRequest:
      type: object
      description: Records and a commit that belong together.
      properties:
        produce:
          type: array
          items:
            $ref: "#/components/schemas/TopicRecords"
          description: Up to 100 topics. May be empty.
        commit:
          $ref: "#/components/schemas/TransactionCommit"
      example:
        produce: [{topic: invoices, records: [{key: user-7, value: {due: 19.90}}]}]
        commit: {group: billing, cursor: AQJiaWxsaW5n}
    TopicRecords:
      type: object
      description: Records for one topic.
      required: [topic, records]
      properties:
        topic:
          $ref: "#/components/schemas/Name"
        records:
          type: array
          items:
            $ref: "#/components/schemas/RecordInput"
    TransactionCommit:
      type: object
      description: The poll that a transaction commits.
      required: [group, cursor]
      properties:
        group:
          type: string
          description: The group's name.
          example: billing
        cursor: {type: string}
    TransactionResult:
      type: object
      description: What a transaction stored and committed.
      required: [produce, offsets, duplicate]
      properties:
        produce:
          type: array
          items:
            $ref: "#/components/schemas/TopicPlaces"
          description: In request order.
        offsets:
          type: array
          items:
            $ref: "#/components/schemas/CommittedOffset"
        duplicate:
          type: boolean
          description: The request repeated an earlier one, whose result this is.
    TopicPlaces:
      type: object
      description: Where one topic's records were stored.
      required: [topic, records]
      properties:
        topic: {type: string}
        records:
          type: array
          items:
            $ref: "#/components/schemas/RecordPlace"

    QueueSettings:
      type: object
      description: Settings to create a queue with, or to change. The defaults apply at creation.
      properties:
        topic:
          type: string
          description: The topic whose records the queue hands out.
        from:
          type: string
          description: The Position at which the queue starts. The default is `earliest`.
        ordered:
          type: boolean
          description: A key has one record out at a time, in its partition's order, through retries and delays too. A dead letter frees the key.
        match:
          description: Only JSON values that contain this JSON, as PostgreSQL's `@>`; other records are passed over. `{}` means none.
          x-go-type: json.RawMessage
          x-go-type-skip-optional-pointer: true
        lease:
          type: string
          description: How long a worker has a record, from `1s` to `12h`. The default is `30s`.
        max_attempts:
          type: integer
          description: From 1 to 10,000. A nack or a lapsed lease is a failed attempt. The default is 10.
        backoff:
          type: string
          description: The wait after a first nack or failed push, which then doubles, with jitter. The default is `1s`.
        max_backoff:
          type: string
          description: The longest such wait. The default is `10m`.
        dead_letter_topic:
          type: string
          description: Where a record goes after its last attempt. It is created if it is missing. The default is the queue's name and `.dead`.
        paused:
          type: boolean
          description: A paused queue hands out nothing.
        push:
          $ref: "#/components/schemas/PushSettings"
      example: {topic: orders}
    PushSettings:
      type: object
      description: Makes Brock the worker, which POSTs each Record as JSON, signed as Standard Webhooks says. It needs `admin`. `{}` means none.
      properties:
        url:
          type: string
          description: Where to send. The server's `--push-allow` must list its host.
        concurrency:
          type: integer
          description: The most requests that are open at once. The default is 16.
        timeout:
          type: string
          description: How long the endpoint has to answer. The default is `15s`.
        headers:
          type: object
          additionalProperties: {type: string}
          description: Sent with each request, but not `Host` or `webhook-*`. They replace all earlier ones, and their values are never shown again.
          x-go-type-skip-optional-pointer: false
        rotate_secret:
          type: boolean
          description: Make a new secret. The old one also signs for a day.
    Push:
      type: object
      description: Where a queue pushes its records (see PushSettings).
      required: [url, concurrency, timeout]
      properties:
        url:
          x-order: 1
          type: string
          description: Only `admin` sees its path.
        concurrency: {type: integer, x-order: 2}
        timeout: {type: string, x-order: 3}
        header_names:
          x-order: 4
          type: array
          items: {type: string}
        secret:
          x-order: 5
          type: string
          description: The signing secret, only in the answer that made it.
    Queue:
      type: object
      description: A queue, with its settings (see QueueSettings) and counts.
      required: [name, topic, from, ordered, lease, max_attempts, backoff, max_backoff, dead_letter_topic, paused, waiting, leased, delayed, dead, expired, oldest_seconds]
      properties:
        name:
          x-order: 1
          $ref: "#/components/schemas/Name"
        topic: {type: string, x-order: 2}
        from: {type: string, x-order: 3}
        ordered: {type: boolean, x-order: 4}
        match:
          x-order: 5
          description: What a value must contain.
          x-go-type: json.RawMessage
          x-go-type-skip-optional-pointer: true
        lease: {type: string, x-order: 6}
        max_attempts: {type: integer, x-order: 7}
        backoff: {type: string, x-order: 8}
        max_backoff: {type: string, x-order: 9}
        dead_letter_topic: {type: string, x-order: 10}
        paused: {type: boolean, x-order: 11}
        push:
          x-order: 12
          $ref: "#/components/schemas/Push"
        waiting:
          x-order: 13
          type: integer
          format: int64
          description: Records that wait for a worker or for their key. Those that the queue has not read yet count here, though they may prove delayed or not match.
        leased:
          x-order: 14
          type: integer
          format: int64
          description: Records that workers have.
        delayed:
          x-order: 15
          type: integer
          format: int64
          description: Records that wait for a backoff or their `brock-deliver-at`.
        dead:
          x-order: 16
          type: integer
          format: int64
          description: Dead letters written since the last redrive.
        expired:
          x-order: 17
          type: integer
          format: int64
          description: Records that retention took before they were acknowledged.
        oldest_seconds:
          x-order: 18
          type: number
          format: double
          description: For how long the oldest record that is ready or leased has been so, or 0.
        last_error:
          x-order: 19
          type: string
          description: What holds the queue up, such as a failing push, a refused dead letter or a deleted topic.
    OpenTransaction:
      type: object
      description: A transaction of a Kafka client that has not ended in all of its partitions and groups.
      required: [id, state, producer_id, producer_epoch, started_at, timeout, partitions, groups]
      properties:
        id: {type: string, x-order: 1, description: The transactional id.}
        state: {type: string, x-order: 2, description: "`open`, or once it is decided, `committing` or `aborting`."}
        producer_id: {type: string, x-order: 3, description: "Kafka's number, as text, since it is too large for JavaScript."}
        producer_epoch: {type: integer, x-order: 4}
        started_at:
          x-order: 5
          $ref: "#/components/schemas/Time"
        timeout:
          x-order: 6
          $ref: "#/components/schemas/Duration"
        partitions:
          x-order: 7
          type: array
          description: Those of topics that the token may use.
          items:
            $ref: "#/components/schemas/TopicPartition"
        groups:
          x-order: 8
          type: array
          description: The groups that it commits to, and that the token may use.
          items: {type: string}
    OpenTransactionList:
      type: object
      description: One page of open transactions.
      required: [transactions, has_more]
      properties:
        transactions:
          x-order: 1
          type: array
          items:
            $ref: "#/components/schemas/OpenTransaction"
        has_more:
          x-order: 2
          type: boolean
          description: If true, ask again with the last id as `after`.
    QueueList:
      type: object
      description: One page of queues.
      required: [queues, has_more]
      properties:
        queues:
          x-order: 1
          type: array
          items:
            $ref: "#/components/schemas/Queue"
        has_more:
          x-order: 2
          type: boolean
          description: If true, ask again with the last name as `after`.
    ReceiveRequest:
      type: object
      description: How much to take, and what to acknowledge first.
      properties:
        limit:
          type: integer
          description: The most records to return, from 1 (the default) to 1,000.
        wait:
          type: string
          description: How long to wait for a first record, up to `5m`.
        lease:
          type: string
          description: Replaces the queue's `lease` for these records.
        ack:
          type: array
          items: {type: string}
          description: Up to 1,000 receipts to acknowledge first, which saves a request.
        encoding:
          type: string
          description: With `base64`, every key and value comes as `key_base64` and `value_base64`.
      example: {limit: 10, wait: 10s}
    ReceiveResult:
      type: object
      description: Leased records.
      required: [records]
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/QueueRecord"
        stale:
          type: array
          items: {type: string}
          description: As in ReceiptResult, if the request had `ack`.
    QueueRecord:
      type: object
      description: A Record, with its lease.
      required: [topic, partition, offset, timestamp, receipt, attempt]
      properties:
        topic: {type: string}
        partition: {type: integer}
        offset: {type: integer, format: int64}
        timestamp:
          $ref: "#/components/schemas/Time"
        key: {type: string}
        key_base64: {type: string, format: byte}
        value:
          $ref: "#/components/schemas/Value"
        value_base64: {type: string, format: byte}
        tombstone: {type: boolean}
        headers:
          $ref: "#/components/schemas/Headers"
        header_list:
          $ref: "#/components/schemas/HeaderList"
        receipt:
          type: string
          description: Names this delivery to ack, nack and extend.
        attempt:
          type: integer
          description: Counts from 1.
    AckRequest:
      type: object
      description: Records that are done.
      required: [receipts]
      properties:
        receipts:
          type: array
          items: {type: string}
          description: Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400.
    NackRequest:
      type: object
      description: Records whose attempt failed.
      required: [receipts]
      properties:
        receipts:
          type: array
          items: {type: string}
          description: Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400.
        delay:
          type: string
          description: Replaces the backoff, up to `365d`.
        error:
          type: string
          description: Why. A dead letter has the first 1,024 bytes as `brock-error`.
        dead:
          type: boolean
          description: Give up now.
    ExtendRequest:
      type: object
      description: Records that need more time.
      required: [receipts]
      properties:
        receipts:
          type: array
          items: {type: string}
          description: Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400.
        lease:
          type: string
          description: From `1s` to `12h`. The default is the queue's `lease`.
    ReceiptResult:
      type: object
      description: The outcome of an ack, nack or extend.
      required: [stale]
      properties:
        stale:
          type: array
          items: {type: string}
          description: Receipts that changed nothing, since their record has gone to another worker or to the dead letters.
    RedriveResult:
      type: object
      description: The outcome of a redrive.
      required: [count]
      properties:
        count:
          type: integer
          format: int64
          description: The letters that are waiting again.

    Grant:
      type: object
      description: One thing that a token may do. A poll needs both `group` and `consume`.
      required: [action, resource]
      properties:
        action:
          type: string
          description: "`produce`, `consume` or `manage` on topics; `group` on groups; `queue` on queues; `transaction` on Kafka's transactional ids; or `admin` on `*`, which allows everything."
        resource:
          type: string
          description: A name, or a prefix that ends in `*`.
      example: {action: produce, resource: orders*}
    TokenRequest:
      type: object
      description: A token to create.
      required: [name, grants]
      properties:
        name:
          $ref: "#/components/schemas/Name"
        grants:
          type: array
          items:
            $ref: "#/components/schemas/Grant"
      example: {name: shop, grants: [{action: produce, resource: orders*}]}
    Token:
      type: object
      description: A bearer token.
      required: [name, grants]
      properties:
        name:
          x-order: 1
          $ref: "#/components/schemas/Name"
        grants:
          x-order: 2
          type: array
          items:
            $ref: "#/components/schemas/Grant"
        created_at:
          x-order: 3
          $ref: "#/components/schemas/Time"
        token:
          x-order: 4
          type: string
          description: The secret. Present only when the token is created.
    TokenList:
      type: object
      description: All tokens.
      required: [tokens]
      properties:
        tokens:
          type: array
          items:
            $ref: "#/components/schemas/Token"

    HookSettings:
      type: object
      description: What a hook takes, and where it stores it.
      additionalProperties: false
      required: [topic, sender, secret]
      example: {topic: orders, sender: github, secret: change-me, key_field: /repository/id}
      properties:
        topic:
          x-order: 1
          $ref: "#/components/schemas/Name"
        sender:
          x-order: 2
          type: string
          description: "`github`, `stripe`, `shopify`, `slack`, or `standard` for Standard Webhooks."
        secret:
          x-order: 3
          type: string
          format: password
          description: The secret that the sender signs with. It is never shown again.
        key_field:
          x-order: 4
          type: string
          description: The member or JSON Pointer that holds a record's key. An event that lacks it is stored with no key.
    Hook:
      type: object
      description: A hook, without its secret.
      required: [name, topic, sender]
      properties:
        name:
          x-order: 1
          $ref: "#/components/schemas/Name"
        topic:
          x-order: 2
          $ref: "#/components/schemas/Name"
        sender: {type: string, x-order: 3}
        key_field: {type: string, x-order: 4}
        old_secret_until:
          x-order: 5
          type: string
          description: While the secret before this one still verifies, the time at which that ends.
    HookList:
      type: object
      description: One page of hooks.
      required: [hooks, has_more]
      properties:
        hooks:
          x-order: 1
          type: array
          items:
            $ref: "#/components/schemas/Hook"
        has_more:
          x-order: 2
          type: boolean
          description: If true, ask again with the last name as `after`.
    EventResult:
      type: object
      description: Where an event is stored, or the answer to a handshake.
      properties:
        partition: {type: integer, x-order: 1}
        offset: {type: integer, format: int64, x-order: 2}
        duplicate:
          x-order: 3
          type: boolean
          description: An earlier delivery had stored the event.
        challenge:
          x-order: 4
          type: string
          description: Slack's challenge. Nothing was stored.

    Cluster:
      type: object
      description: A cluster, as one node sees it.
      required: [id, version, self, nodes]
      properties:
        id: {type: string, x-order: 1}
        version:
          x-order: 2
          type: string
          description: The answering node's version of Brock.
        self:
          x-order: 3
          type: integer
          description: The answering node's id.
        nodes:
          x-order: 4
          type: array
          items:
            $ref: "#/components/schemas/Node"
        cluster_version:
          x-order: 5
          type: integer
          description: What the nodes may write and send. It rises by itself once every node runs a release that reads the next one.
    Node:
      type: object
      description: A node of the cluster.
      required: [id, url, state]
      properties:
        id: {type: integer, x-order: 1}
        url:
          x-order: 2
          type: string
          description: Where it serves this API.
        state:
          x-order: 3
          type: string
          description: "`up`, `down` or `leaving`. New states may appear."
        version:
          x-order: 4
          type: string
          description: Its version of Brock, if it has told the answering node.
      example: {id: 1, url: "http://127.0.0.1:7092", state: up}
    Health:
      type: object
      description: The answer to a probe.
      required: [status]
      properties:
        status: {type: string}
      example: {status: ok}
