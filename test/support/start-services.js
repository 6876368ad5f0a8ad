import { startPostgres, startRedis } from "./servers.js";

export default async function startServices() {
  const [postgres, redis] = await Promise.all([
    startPostgres({ settings: { fsync: "off", max_connections: 300 } }),
    startRedis(),
  ]);
  globalThis.services = [postgres, redis];
  process.env.TEST_POSTGRES_URL = postgres.url;
  process.env.TEST_REDIS_URL = redis.url;
}
