ARG NODE_IMAGE=node:24-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
# `prepare` would compile before the source is here, and every native dependency comes prebuilt.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${NODE_IMAGE}
LABEL org.opencontainers.image.title="delta-audit" \
      org.opencontainers.image.description="Archives every commit and changed row of Delta Lake tables in Postgres"
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package.json ./
COPY --from=build /app/migrations/*.sql migrations/
COPY --from=build /app/src/archive/sql src/archive/sql
COPY --from=build /app/dist dist
RUN chmod +x dist/src/cli/main.js && ln -s /app/dist/src/cli/main.js /usr/local/bin/delta-audit
ENV NODE_ENV=production HOST=0.0.0.0 PORT=9464
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 9464
# No shell and no npm in between: the service itself gets SIGTERM.
ENTRYPOINT ["delta-audit"]
CMD ["serve", "--config", "/etc/delta-audit/config.yaml"]
