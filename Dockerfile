FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo rustc --release --locked -p fencepost --bin fencepost -- -C target-feature=+crt-static

FROM scratch
COPY LICENSE-APACHE LICENSE-MIT /
COPY --from=build /source/target/release/fencepost /bin/fencepost
USER 65534:65534
ENV FENCEPOST_HOST=0.0.0.0
EXPOSE 9080 9092 9093 9094
HEALTHCHECK --interval=2s --start-period=10s CMD ["/bin/fencepost", "ctl", "fault", "list"]
ENTRYPOINT ["/bin/fencepost"]
CMD ["serve"]
