FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN python3 -m venv /opt/turnlog \
    && /opt/turnlog/bin/pip install --no-cache-dir -c /source/constraints.txt '/source[all]'

FROM base
COPY --from=build /opt/turnlog /opt/turnlog
RUN useradd --create-home turnlog && install -d -o turnlog -m 700 /data
USER turnlog
# A restore builds the home beside its place, so the home is a folder in the volume and not the volume itself.
ENV PATH=/opt/turnlog/bin:$PATH TURNLOG_HOME=/data/home
VOLUME /data
WORKDIR /data
EXPOSE 4321
ENTRYPOINT ["tini", "--", "turnlog"]
CMD ["serve", "--host", "0.0.0.0"]
