# Three nodes on one machine, at localhost:7092, 7192 and 7292. Kafka's clients use localhost:9092, or brock1:19092 from
# another container, with SASL PLAIN and a token as the password.
#
#   printf 'BROCK_ADMIN_TOKEN=%s\nBROCK_CLUSTER_SECRET=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 32) > .env
#   docker compose up --build --wait
name: brock

x-environment: &environment
  BROCK_ADMIN_TOKEN: "${BROCK_ADMIN_TOKEN:?set it in .env, for example to the output of openssl rand -hex 32}"
  BROCK_CLUSTER_SECRET: "${BROCK_CLUSTER_SECRET:?set it in .env, for example to the output of openssl rand -hex 32}"
  BROCK_KAFKA_LISTEN: 0.0.0.0:9092,0.0.0.0:19092
  BROCK_PEER_LISTEN: 0.0.0.0:7093
  BROCK_PEERS: brock1:7093,brock2:7093,brock3:7093

x-node: &node
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  brock1:
    <<: *node
    environment:
      <<: *environment
      BROCK_ADVERTISE_PEER: brock1:7093
      BROCK_ADVERTISE_URL: http://localhost:7092
      BROCK_KAFKA_ADVERTISE: localhost:9092,brock1:19092
    ports: ["127.0.0.1:7092:7092", "127.0.0.1:9092:9092"]
    volumes: ["data1:/data"]
  brock2:
    <<: *node
    environment:
      <<: *environment
      BROCK_ADVERTISE_PEER: brock2:7093
      BROCK_ADVERTISE_URL: http://localhost:7192
      BROCK_KAFKA_ADVERTISE: localhost:9192,brock2:19092
    ports: ["127.0.0.1:7192:7092", "127.0.0.1:9192:9092"]
    volumes: ["data2:/data"]
  brock3:
    <<: *node
    environment:
      <<: *environment
      BROCK_ADVERTISE_PEER: brock3:7093
      BROCK_ADVERTISE_URL: http://localhost:7292
      BROCK_KAFKA_ADVERTISE: localhost:9292,brock3:19092
    ports: ["127.0.0.1:7292:7092", "127.0.0.1:9292:9092"]
    volumes: ["data3:/data"]

volumes:
  data1:
  data2:
  data3:
