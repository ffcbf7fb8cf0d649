# From the repository's root:
#   docker build -f deploy/Dockerfile -t rffi .
#   docker build -f deploy/Dockerfile -t rffi:cuda --build-arg EXTRAS=postgres,cuda .   (run with --gpus all)
# The cuda extra brings CUDA and cuDNN as wheels, so both images share one base.
FROM python:3.12-slim AS build
ARG EXTRAS=postgres
COPY . /source
RUN python -m venv /opt/rffi \
    && /opt/rffi/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.12-slim
COPY --from=build /opt/rffi /opt/rffi
RUN useradd --uid 10001 --no-create-home rffi && install -d -o rffi -g rffi -m 0700 /data /data/models
ENV PATH=/opt/rffi/bin:$PATH \
    RFFI_DATA_DIR=/data \
    RFFI_HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/data/cache \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=300s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["rffi"]
CMD ["serve"]
