# Tokens and POSTGRES_PASSWORD go in .env; handrail.toml and your tools in ./config. See docs/operations.md.
services:
  handrail:
    build: .
    env_file: .env
    environment:
      HANDRAIL_DATABASE_URL: postgresql://handrail:${POSTGRES_PASSWORD}@postgres/handrail
      HANDRAIL_HOST: 0.0.0.0
      HANDRAIL_PORT: "8377"
    ports: ["127.0.0.1:8377:8377"]
    volumes: ["./config:/config:ro"]
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 60s # more than the longest timeout of a write
    init: true # reaps what command tools and MCP servers leave behind
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: handrail
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env, to the output of openssl rand -hex 24}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=handrail]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
