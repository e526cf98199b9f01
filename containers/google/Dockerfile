# robotsdiff supplies the build context: this folder, and Google's hash-checked source in upstream/.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ libabsl-dev nlohmann-json3-dev pkg-config \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY upstream/ upstream/
COPY adapter.cc .
ARG SOURCE_VERSION
RUN g++ -O2 -std=c++17 -static -s -DSOURCE_VERSION="\"${SOURCE_VERSION}\"" -Iupstream \
    adapter.cc upstream/robots.cc -o /adapter \
    -Wl,--start-group $(pkg-config --static --libs absl_strings) -Wl,--end-group

FROM scratch
COPY --from=build /adapter /adapter
USER 65534:65534
ENTRYPOINT ["/adapter"]
