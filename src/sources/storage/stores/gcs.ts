import { readFile } from "node:fs/promises";
import type { Readable } from "node:stream";
import { Storage } from "@google-cloud/storage";
import { OAuth2Client } from "google-auth-library";
import { AuditError, codeOf, messageOf } from "../../../model/errors.js";
import { type Bucket, type BucketAddress, endpointSetting, garbled, type Grant, setting } from "./bucket.js";

interface Listing {
  kind?: string;
  prefixes?: string[];
  nextPageToken?: string;
}

export async function openGcs({ name }: BucketAddress, env: NodeJS.ProcessEnv, grant?: Grant): Promise<Bucket> {
  const storage = await connect(env, grant);
  const bucket = storage.bucket(name);
  return {
    listsFrom: true,

    async list({ prefix, from, limit, token }) {
      const range = { prefix, startOffset: from, maxResults: limit, pageToken: token };
      const given = Object.fromEntries(Object.entries(range).filter(([, value]) => value));
      const [files, , answer] = await bucket.getFiles({ ...given, delimiter: "/", autoPaginate: false });
      const { kind, prefixes = [], nextPageToken } = answer as Listing;
      if (kind !== "storage#objects") throw garbled();
      return {
        objects: files.map(({ name: key, metadata }) => ({
          key,
          size: Number(metadata.size ?? 0),
          modifiedAt: new Date(metadata.timeCreated ?? 0),
        })),
        prefixes,
        next: nextPageToken,
      };
    },

    // The SDK's own read stream can't be aborted, and leaves a rejection unhandled when an error's body breaks off.
    async get(key, signal) {
      const { status, headers, data } = await storage.authClient.request<Readable>({
        url: `${storage.baseUrl}/b/${name}/o/${encodeURIComponent(key)}?alt=media`,
        headers: { "Accept-Encoding": "identity" },
        responseType: "stream",
        validateStatus: () => true,
        signal,
      });
      if (status === 200) return { body: data, size: Number(headers["content-length"]) };
      data.on("error", () => undefined).resume();
      throw Object.assign(new Error(`HTTP ${status}`), { code: status });
    },

    size: async (key) => Number((await bucket.file(key).getMetadata())[0].size ?? 0),

    create: (key, bytes) =>
      bucket.file(key).save(bytes, { resumable: false, preconditionOpts: { ifGenerationMatch: 0 } }),

    answerOf(error) {
      if (/default credentials|invalid_grant|invalid_client|refresh access token/i.test(messageOf(error))) {
        return { status: 401, code: "NoCredentials" };
      }
      const { code, status } = error as { code?: unknown; status?: number };
      return { status: typeof code === "number" ? code : status, code: codeOf(error) };
    },
  };
}

async function connect(env: NodeJS.ProcessEnv, grant: Grant | undefined): Promise<Storage> {
  const emulator = endpointSetting(env, "http", "STORAGE_EMULATOR_HOST");
  // An emulator is never sent the environment's credentials.
  const token = grant && "token" in grant ? grant.token : emulator && "anonymous";
  const keyFilename = token ? undefined : setting(env, "GOOGLE_APPLICATION_CREDENTIALS");
  if (keyFilename) await assertKeyFile(keyFilename);
  const storage = new Storage({
    // Objects need no project, and without one the SDK goes looking.
    projectId: "none",
    apiEndpoint: emulator && new URL(emulator).origin,
    useAuthWithCustomEndpoint: true,
    authClient: token ? new OAuth2Client({ credentials: { access_token: token } }) : undefined,
    keyFilename,
    retryOptions: { autoRetry: false },
  });
  // The SDK leaves the API's path out when it finds STORAGE_EMULATOR_HOST itself.
  storage.baseUrl = `${storage.apiEndpoint}/storage/v1`;
  return storage;
}

async function assertKeyFile(path: string): Promise<void> {
  try {
    JSON.parse(await readFile(path, "utf8"));
  } catch {
    throw new AuditError(
      "usage",
      "GOOGLE_APPLICATION_CREDENTIALS must be the path of a JSON file that this user may read, not the file's content.",
    );
  }
}
