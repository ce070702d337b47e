# From the repository's root: docker build --file deploy/Dockerfile --tag gpudeck:0.1.0 .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /src
COPY requirements.txt .
RUN python -m venv /opt/gpudeck && /opt/gpudeck/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/gpudeck/bin/pip install --no-cache-dir --no-deps .

FROM ${BASE}
COPY --from=build /opt/gpudeck /opt/gpudeck
RUN install --directory --owner=10001 --group=10001 /data
ENV PATH=/opt/gpudeck/bin:$PATH GPUDECK_DATA_DIR=/data HOME=/tmp PYTHONUNBUFFERED=1
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=1048576
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["gpudeck"]
CMD ["web", "--host="]
