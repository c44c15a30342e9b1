name: polytaste

x-image: &image
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *image
  environment:
    POLYTASTE_DATABASE_URL: postgresql://polytaste@postgres/polytaste
    PGPASSFILE: /secrets/pgpass
    # A name without a value is passed on from the shell or from .env, if it is set there.
    POLYTASTE_API_KEY:
    POLYTASTE_ADMIN_KEY:
    POLYTASTE_ARTIFACTS_URL:
    POLYTASTE_CLUSTER:
    POLYTASTE_KEEP_VERSIONS:
    POLYTASTE_RETRAIN_HOURS:
  volumes:
    - data:/data
    - cache:/cache
    - secrets:/secrets:ro
  depends_on:
    postgres:
      condition: service_healthy
  stop_grace_period: 30s

services:
  # Makes the database password on the first start, and leaves it alone afterwards.
  password:
    <<: *image
    restart: "no"
    command:
      - sh
      - -ec
      - |
        umask 077
        cd /secrets
        test -s password || python -c 'import secrets; print(secrets.token_hex(24))' > password
        sed 's/^/*:*:polytaste:polytaste:/' password > pgpass
    volumes:
      - secrets:/secrets
    network_mode: none
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: polytaste
      POSTGRES_DB: polytaste
      POSTGRES_PASSWORD_FILE: /secrets/password
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      password:
        condition: service_completed_successfully
    healthcheck:
      # Over TCP, because the server that sets up a new database listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, polytaste]
      interval: 3s
      retries: 40

  # Its health check is the image's.
  api:
    <<: *service
    command: [polytaste, serve, --host, 0.0.0.0, --no-worker, --workers, "${API_WORKERS:-1}"]
    ports:
      - "${API_ADDRESS:-127.0.0.1}:${API_PORT:-8000}:8000"

  worker:
    <<: *service
    command: [polytaste, worker]
    # A process's priority counts only inside its own container.
    cpu_shares: 64
    healthcheck:
      test: [CMD, polytaste, jobs, list, --limit, "1"]
      interval: 60s
      timeout: 30s

  # Whoever can reach a Dask port can run code there, so none is published.
  scheduler:
    <<: *image
    profiles: [cluster]
    command: [dask, scheduler, --port, "8786", --no-dashboard]
    healthcheck:
      test: &dask-health
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health', timeout=9)
      interval: 10s
      timeout: 10s

  dask-worker:
    <<: *image
    profiles: [cluster]
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard, --dashboard-address, ":8787"]
    cpu_shares: 64
    volumes:
      - cache:/cache
    depends_on:
      scheduler:
        condition: service_healthy
    deploy:
      replicas: ${DASK_WORKERS:-2}
    healthcheck:
      test: *dask-health
      interval: 10s
      timeout: 10s

volumes:
  data:
  cache:
  secrets:
  postgres:
