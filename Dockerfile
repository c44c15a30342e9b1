FROM python:3.13-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY models models
COPY migrations migrations
RUN python -m venv /opt/polytaste \
    && /opt/polytaste/bin/pip install --constraint constraints.txt ".[cluster,s3]"

FROM python:3.13-slim
# The installed code is read-only. Compiled kernels go where a volume can keep them between containers.
ENV PATH=/opt/polytaste/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    POLYTASTE_HOME=/data \
    NUMBA_CACHE_DIR=/cache
# A new volume takes its owner from the folder that it covers.
RUN useradd --no-log-init --create-home --uid 10001 polytaste \
    && install --directory --owner polytaste --group polytaste --mode 700 /data /cache /secrets
COPY --from=build /opt/polytaste /opt/polytaste
USER 10001
WORKDIR /home/polytaste
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
CMD ["polytaste", "serve", "--host", "0.0.0.0"]
