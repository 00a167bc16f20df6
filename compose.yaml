# FITLINE_API_KEY=<a long secret> docker compose up --build
# With no key set, the server makes one for this run: `docker compose logs` shows it.
services:
  fitline:
    build: .
    image: fitline
    ports:
      - "127.0.0.1:8000:8000"
    environment:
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
