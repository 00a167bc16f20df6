# `docker compose up --build` serves this machine alone, with no key. docs/container.md says how to serve a network.
services:
  fitline:
    build: .
    image: fitline
    ports:
      - &published "127.0.0.1:8000:8000"
    environment:
      FITLINE_PUBLISHED: *published # the line above, so that any other address makes the server demand a key
      FITLINE_API_KEY: ${FITLINE_API_KEY:-}
      FITLINE_PREDICT_KEY: ${FITLINE_PREDICT_KEY:-}
    volumes:
      - models:/data
      - /tmp # a volume rather than tmpfs, where uploads would count as memory
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  models:
