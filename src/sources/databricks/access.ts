// Works out which workspace to reach, and as whom, from a table's settings, the environment and ~/.databrickscfg.
import { AuditError } from "../../model/errors.js";
import type { WarehouseSettings } from "../../model/settings.js";
import { type Environment, type Profile, profileFile, readProfiles } from "./profile.js";
import { proxyFor } from "./proxy.js";

export type Credentials =
  | { kind: "token"; token: string }
  | { kind: "oauth"; clientId: string; clientSecret: string }
  | { kind: "azure"; clientId: string; clientSecret: string; tenantId: string; authority: URL };

export interface WorkspaceAccess {
  host: URL;
  credentials: Credentials;
  /** Absent where only the workspace's REST API is wanted. */
  httpPath: string | undefined;
  proxyFor(target: URL): URL | undefined;
}

type Choice = Pick<WarehouseSettings, "host" | "httpPath" | "profile">;

export async function resolveAccess(choice: Choice, env: Environment): Promise<WorkspaceAccess> {
  const fromEnv = environmentProfile(env);
  const named = choice.profile ?? clean(env.DATABRICKS_CONFIG_PROFILE);
  // With a host in both the settings and the environment, they may be two workspaces.
  const hosts = [choice.host, fromEnv.host].filter(Boolean);
  const envSuffices = hosts.length === 1 && credentialsOf(fromEnv, env) !== undefined;
  const profile = named !== undefined || !envSuffices ? await loadProfile(named, env) : {};
  // Credentials come whole from one place, and go only to the host that is named beside them.
  const [first, second] = named === undefined ? [fromEnv, profile] : [profile, fromEnv];
  const hostText = choice.host ?? first.host ?? second.host;
  if (hostText === undefined) {
    throw new AuditError(
      "usage",
      "No Databricks workspace is set. Set DATABRICKS_HOST, DATABRICKS_HTTP_PATH and DATABRICKS_TOKEN, or name a profile of ~/.databrickscfg in DATABRICKS_CONFIG_PROFILE. To read a table straight from storage, give its path instead.",
    );
  }
  const host = parseHost(hostText);
  const isFor = (place: Profile): boolean => place.host === undefined || parseHost(place.host).host === host.host;
  const places = [first, second].filter(isFor);
  const credentials = places.map((place) => credentialsOf(place, env)).find(Boolean);
  if (!credentials) {
    throw new AuditError(
      "usage",
      `There are no credentials for ${host.host}. Set DATABRICKS_TOKEN, or DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET, or put them in a profile for that host. delta-audit never signs in through a browser or the Databricks CLI.`,
    );
  }
  const path = choice.httpPath ?? places.map((place) => place.http_path ?? place.warehouse_id).find(Boolean);
  return {
    host,
    credentials,
    httpPath: path === undefined ? undefined : parseHttpPath(path),
    proxyFor: (target) => proxyFor(target, env),
  };
}

async function loadProfile(name: string | undefined, env: Environment): Promise<Profile> {
  const file = profileFile(env);
  const profiles = await readProfiles(file);
  const profile = profiles.get(name ?? "DEFAULT");
  if (profile || name === undefined) return cleanAll(profile ?? {});
  const others = profiles.size > 0 ? `It has: ${[...profiles.keys()].join(", ")}.` : "The file is missing or empty.";
  throw new AuditError("usage", `${file} has no profile "${name}". ${others}`);
}

function environmentProfile(env: Environment): Profile {
  return cleanAll({
    host: clean(env.DATABRICKS_HOST) ?? env.DATABRICKS_SERVER_HOSTNAME,
    http_path: env.DATABRICKS_HTTP_PATH,
    warehouse_id: env.DATABRICKS_WAREHOUSE_ID,
    token: env.DATABRICKS_TOKEN,
    client_id: env.DATABRICKS_CLIENT_ID,
    client_secret: env.DATABRICKS_CLIENT_SECRET,
    azure_client_id: env.ARM_CLIENT_ID,
    azure_client_secret: env.ARM_CLIENT_SECRET,
    azure_tenant_id: env.ARM_TENANT_ID,
  });
}

function credentialsOf(place: Profile, env: Environment): Credentials | undefined {
  const { token, client_id, client_secret, azure_client_id, azure_client_secret, azure_tenant_id } = place;
  if (token) {
    if (/^[\x21-\x7e]+$/.test(token)) return { kind: "token", token };
    throw new AuditError(
      "usage",
      "The Databricks token holds a space or a character that no token has. Copy it again.",
    );
  }
  if (client_id && client_secret) return { kind: "oauth", clientId: client_id, clientSecret: client_secret };
  if (!azure_client_id || !azure_client_secret || !azure_tenant_id) return undefined;
  const authority = parseHost(clean(env.AZURE_AUTHORITY_HOST) ?? "login.microsoftonline.com");
  return {
    kind: "azure",
    clientId: azure_client_id,
    clientSecret: azure_client_secret,
    tenantId: azure_tenant_id,
    authority,
  };
}

/** Takes a bare name, or any address copied from the browser. Credentials only ever travel over TLS. */
export function parseHost(text: string): URL {
  const address = `https://${text.trim().replace(/^https?:\/\//i, "")}`;
  if (URL.canParse(address) && !address.slice(8).includes("://")) return new URL(new URL(address).origin);
  throw new AuditError(
    "usage",
    "The Databricks host is not a host name. It looks like dbc-a1b2c3d4-e5f6.cloud.databricks.com: copy it from the warehouse's Connection details.",
  );
}

/** Takes the path, with or without its slashes, a URL that ends in it, or the warehouse's id alone. */
export function parseHttpPath(text: string): string {
  const path = text
    .trim()
    .replace(/^https?:\/\/[^/]*/i, "")
    .replace(/^\/+|\/+$/g, "");
  if (/^\w+$/.test(path)) return `/sql/1.0/warehouses/${path}`;
  if (/^[\w.-]+(\/[\w.-]+)+(\?[\w=&-]*)?$/.test(path)) return `/${path}`;
  throw new AuditError(
    "usage",
    "The warehouse's HTTP path is not valid. It looks like /sql/1.0/warehouses/1234567890abcdef: copy it from the warehouse's Connection details.",
  );
}

/** Without the line break or the quotes that env files and mounted secrets tend to add. */
function clean(value: string | undefined): string | undefined {
  return value?.trim().replace(/^(["'])(.*)\1$/, "$2") || undefined;
}

function cleanAll(profile: Profile): Profile {
  return Object.fromEntries(Object.entries(profile).map(([name, value]) => [name, clean(value)]));
}
