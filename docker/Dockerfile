# Build from the repository's root: docker build -f docker/Dockerfile -t varve .

FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN ./run build && cmake --install build --prefix /out --strip

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        curl tzdata libboost-program-options1.81.0 libcctz2 libfmt9 libjemalloc2 liblz4-1 libre2-9 libsimdjson14 \
        libcurl4 libmariadb3 libspdlog1.10 libssl3 libsystemd0 libxxhash0 libyaml-cpp0.7 libzookeeper-mt2 libzstd1 \
        libbrotli1 libbz2-1.0 liblzma5 libpugixml1v5 libsnappy1v5 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --user-group varve \
    && install -d -o varve -g varve -m 0700 /var/lib/varve
COPY --from=build /out /usr/local
COPY docker/single.yaml /etc/varve/varve.yaml

USER varve
VOLUME /var/lib/varve
EXPOSE 8123
HEALTHCHECK --interval=5s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8123/ping"]
ENTRYPOINT ["varve"]
CMD ["server", "--config", "/etc/varve/varve.yaml"]
