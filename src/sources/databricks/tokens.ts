// Bearer tokens for a workspace. OAuth is the client-credentials grant alone, so nothing here can open a browser.
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { ProxyAgent } from "proxy-agent";
import { AuditError } from "../../model/errors.js";
import type { Credentials, WorkspaceAccess } from "./access.js";
import { networkFailure } from "./failures.js";

/** Entra ID's name for Azure Databricks, the same in every tenant. */
const AZURE_DATABRICKS = "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d";
const RENEW_EARLY_SECONDS = 120;
const TIMEOUT_MS = 60_000;

type Principal = Exclude<Credentials, { kind: "token" }>;

export class Tokens {
  private current: Promise<string> | undefined;
  private renewAt = Infinity;

  constructor(private readonly access: WorkspaceAccess) {}

  get(): Promise<string> {
    const { credentials } = this.access;
    if (credentials.kind === "token") return Promise.resolve(credentials.token);
    if (Date.now() >= this.renewAt) this.forget();
    return (this.current ??= this.grant(credentials).catch((error: unknown) => {
      this.forget();
      throw error;
    }));
  }

  /** Call when the workspace has refused the token. Says whether another can be had. */
  forget(): boolean {
    this.current = undefined;
    this.renewAt = Infinity;
    return this.access.credentials.kind !== "token";
  }

  private async grant(principal: Principal): Promise<string> {
    const { url, form, headers } = grantRequest(principal, this.access.host);
    const { status, body } = await this.post(url, form, headers).catch((error: unknown) => {
      throw error instanceof AuditError ? error : networkFailure(error, url.host);
    });
    if (status === 429 || status >= 500) {
      throw new AuditError("unreachable", `${url.host} answered ${status} when asked for a token. It will be retried.`);
    }
    const grant = parseGrant(body);
    if (status !== 200 || typeof grant.access_token !== "string") {
      const names =
        principal.kind === "azure"
          ? "ARM_TENANT_ID, ARM_CLIENT_ID and ARM_CLIENT_SECRET"
          : "DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET";
      throw new AuditError(
        "permission",
        `${url.host} refused the service principal's secret (HTTP ${status}). Check ${names}, or the profile, and that the secret has not expired.`,
      );
    }
    const seconds = Number(grant.expires_in) || 600;
    this.renewAt = Date.now() + 1000 * Math.max(seconds / 2, seconds - RENEW_EARLY_SECONDS);
    return grant.access_token;
  }

  private async post(
    url: URL,
    form: Record<string, string>,
    headers: Record<string, string>,
  ): Promise<{ status: number; body: string }> {
    const proxy = this.access.proxyFor(url);
    const options = {
      method: "POST",
      headers: { ...headers, "Content-Type": "application/x-www-form-urlencoded" },
      agent: proxy ? new ProxyAgent({ getProxyForUrl: () => proxy.href }) : false,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, options, resolve).on("error", reject).end(new URLSearchParams(form).toString());
    });
    return { status: response.statusCode ?? 0, body: await text(response) };
  }
}

function grantRequest(
  principal: Principal,
  host: URL,
): { url: URL; form: Record<string, string>; headers: Record<string, string> } {
  const { clientId, clientSecret } = principal;
  const grant = { grant_type: "client_credentials" };
  if (principal.kind === "azure") {
    return {
      url: new URL(`/${encodeURIComponent(principal.tenantId)}/oauth2/v2.0/token`, principal.authority),
      form: { ...grant, scope: `${AZURE_DATABRICKS}/.default`, client_id: clientId, client_secret: clientSecret },
      headers: {},
    };
  }
  return {
    url: new URL("/oidc/v1/token", host),
    form: { ...grant, scope: "all-apis" },
    headers: { Authorization: `Basic ${Buffer.from(`${clientId}:${clientSecret}`).toString("base64")}` },
  };
}

function parseGrant(body: string): { access_token?: unknown; expires_in?: unknown } {
  try {
    return (JSON.parse(body) as object | null) ?? {};
  } catch {
    return {};
  }
}
