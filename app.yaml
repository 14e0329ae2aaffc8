# Google App Engine, standard environment. See docs/operating.md.
runtime: python313
entrypoint: python -m bot serve --host 0.0.0.0 --port $PORT

# The worker runs between requests, and only manual scaling keeps an instance resident for it.
instance_class: B2
manual_scaling:
  instances: 1

# The runtime has git. Only /tmp can be written, and its files count against the memory.
env_variables:
  CRASHBOT_CLONES_DIR: /tmp/crashbot-clones
  CRASHBOT_CLONES_MAX_MB: "150"

# Holds the secrets and a PostgreSQL CRASHBOT_DATABASE_URL as `env_variables`. Git ignores it.
includes:
  - app.secrets.yaml

handlers:
  - url: /.*
    script: auto
    secure: always
