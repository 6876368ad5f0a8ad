// The warehouse source on real Spark and Delta, through the real driver. The suites share one file so that they share
// one Spark.
import { describe } from "@jest/globals";
import { balanceSuite } from "../databricks/suites/balance.js";
import { catalogSuite } from "../databricks/suites/catalog.js";
import { conformanceSuite } from "../databricks/suites/conformance.js";
import { connectionSuite } from "../databricks/suites/connection.js";
import { differentialSuite } from "../databricks/suites/differential.js";
import { feedSuite } from "../databricks/suites/feed.js";
import { historySuite } from "../databricks/suites/history.js";
import { privacySuite } from "../databricks/suites/privacy.js";
import { retentionSuite } from "../databricks/suites/retention.js";

describe("conformance", conformanceSuite);
describe("both sources", differentialSuite);
describe("history", historySuite);
describe("the change feed", feedSuite);
describe("row counts", balanceSuite);
describe("retention", retentionSuite);
describe("privacy", privacySuite);
describe("the catalog", catalogSuite);
describe("the connection", connectionSuite);
