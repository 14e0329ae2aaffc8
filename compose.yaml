# A receiver, a worker and PostgreSQL. Values come from `.env`; see docs/operating.md.
x-crashbot: &crashbot
  build: .
  restart: unless-stopped
  depends_on:
    database:
      condition: service_healthy
  environment:
    CRASHBOT_APP_ID: ${CRASHBOT_APP_ID:?}
    CRASHBOT_PRIVATE_KEY: ${CRASHBOT_PRIVATE_KEY:?}
    CRASHBOT_WEBHOOK_SECRET: ${CRASHBOT_WEBHOOK_SECRET:?}
    CRASHBOT_GITHUB_API_URL: ${CRASHBOT_GITHUB_API_URL:-}
    CRASHBOT_ADMIN_TOKEN: ${CRASHBOT_ADMIN_TOKEN:-}
    CRASHBOT_DRY_RUN: ${CRASHBOT_DRY_RUN:-}
    CRASHBOT_START_IN_DRY_RUN: ${CRASHBOT_START_IN_DRY_RUN:-}
    CRASHBOT_ATTACHMENT_HOSTS: ${CRASHBOT_ATTACHMENT_HOSTS:-}
    CRASHBOT_CLONES_DIR: ${CRASHBOT_CLONES_DIR:-}
    CRASHBOT_CLONES_MAX_MB: ${CRASHBOT_CLONES_MAX_MB:-}
    CRASHBOT_SYMBOL_SOURCES: ${CRASHBOT_SYMBOL_SOURCES:-}
    CRASHBOT_SYMBOL_CACHE: ${CRASHBOT_SYMBOL_CACHE:-}
    CRASHBOT_SYMBOL_CACHE_MB: ${CRASHBOT_SYMBOL_CACHE_MB:-}
    CRASHBOT_SYMBOL_MEMORY_MB: ${CRASHBOT_SYMBOL_MEMORY_MB:-}
    CRASHBOT_SYMBOL_TIMEOUT: ${CRASHBOT_SYMBOL_TIMEOUT:-}
    CRASHBOT_PACE_WRITES: ${CRASHBOT_PACE_WRITES:-}
    CRASHBOT_GITHUB_TIMEOUT: ${CRASHBOT_GITHUB_TIMEOUT:-}
    CRASHBOT_CATCH_UP_INTERVAL: ${CRASHBOT_CATCH_UP_INTERVAL:-}
    CRASHBOT_WORKER_TIMEOUT: ${CRASHBOT_WORKER_TIMEOUT:-}
    CRASHBOT_MAX_ATTEMPTS: ${CRASHBOT_MAX_ATTEMPTS:-}
    HTTPS_PROXY: ${HTTPS_PROXY:-}
    HTTP_PROXY: ${HTTP_PROXY:-}
    NO_PROXY: ${NO_PROXY:-}
    CRASHBOT_DATABASE_URL: postgresql://crashbot@database/crashbot
    # Apart from the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?}

services:
  receiver:
    <<: *crashbot
    command: ["serve", "--host", "0.0.0.0", "--no-worker"]
    ports:
      # Put a proxy that speaks HTTPS in front.
      - "127.0.0.1:8000:8000"

  worker:
    <<: *crashbot
    command: ["worker"]

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: crashbot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the server that sets up a new database listens only on its socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "crashbot"]
      interval: 2s
      retries: 30

volumes:
  database:
