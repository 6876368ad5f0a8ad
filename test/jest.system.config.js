// `npm run test:system`: the same suites on a Postgres server, and the ones that need Redis, Spark or a cluster.
import base from "../jest.config.js";

export default {
  ...base,
  rootDir: "..",
  // These do nothing with a server that the others don't.
  testPathIgnorePatterns: process.env.THOROUGH
    ? []
    : ["test/(config|databricks|deploy|report|stores)/", "test/(demo|import-rules|service/fuzz)\\.test"],
  globalSetup: "<rootDir>/test/support/start-services.js",
  globalTeardown: "<rootDir>/test/support/stop-services.js",
  testTimeout: 600_000,
};
