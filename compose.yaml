# docker compose up --detach --scale runner=4
# Needs reprobot.env from `reprobot init`, and the App's key as github-app.pem, readable by user 1000.
services:
  server:
    build: {context: ., target: server}
    env_file: reprobot.env
    environment:
      REPROBOT_REDIS_URL: redis://redis:6379
      REPROBOT_GITHUB_PRIVATE_KEY: /run/secrets/github-app
    secrets: [github-app]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["store:/var/lib/reprobot"]
    depends_on: [redis]
    init: true
    stop_grace_period: 30s
    restart: unless-stopped

  runner:
    build: {context: ., target: runner}
    environment:
      REPROBOT_REDIS_URL: redis://redis:6379
      REPROBOT_MEMORY_GB: "12"
    # bubblewrap makes user namespaces and mounts /proc, which Docker's defaults forbid. It needs no capability.
    security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]
    cap_drop: [ALL]
    mem_limit: 16g
    pids_limit: 8192
    volumes: ["builds:/var/lib/reprobot"] # shared, so a build is installed once for all runners
    depends_on: [redis]
    init: true
    stop_grace_period: 10m
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    command: ["redis-server", "--appendonly", "yes"]
    volumes: ["redis:/data"]
    restart: unless-stopped

secrets:
  github-app: {file: ./github-app.pem}

volumes:
  store:
  builds:
  redis:
