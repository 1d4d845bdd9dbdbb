# Build from the repository's root: docker build -f docker/Dockerfile -t varve .

FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN ./run package

FROM debian:12-slim
COPY --from=build /src/build/varve_*.deb /tmp/
# /etc/varve is opened to all, since here it holds no secret and --user may name another user.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl /tmp/varve_*.deb \
    && rm -rf /var/lib/apt/lists/* /tmp/varve_*.deb \
    && chmod 755 /etc/varve
COPY docker/single.yaml /etc/varve/varve.yaml
COPY docker/healthcheck.sh /usr/local/bin/varve-healthcheck

USER varve
VOLUME /var/lib/varve
EXPOSE 8123
HEALTHCHECK --interval=5s --start-period=1m CMD ["varve-healthcheck"]
ENTRYPOINT ["varve"]
CMD ["server", "--config", "/etc/varve/varve.yaml"]
