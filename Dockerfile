# docker build --build-arg VERSION=$(git describe --tags --always) -t brock .
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/root/usr/bin/brock ./cmd/brock \
 && mkdir -p /out/data /out/root/etc/ssl/certs \
 && cp /etc/ssl/certs/ca-certificates.crt /out/root/etc/ssl/certs/

FROM scratch
LABEL org.opencontainers.image.title="Brock" \
      org.opencontainers.image.description="An event log behind plain HTTP"
COPY --from=build /out/root/ /
# A new named volume takes this directory's owner.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# Listening beyond loopback makes the server insist on BROCK_ADMIN_TOKEN, or on --no-auth.
ENV PATH=/usr/bin BROCK_LISTEN=0.0.0.0:7092 BROCK_DATA_DIR=/data
VOLUME /data
EXPOSE 7092
HEALTHCHECK --interval=10s --timeout=7s --start-period=60s CMD ["brock", "health"]
ENTRYPOINT ["brock"]
CMD ["serve"]
