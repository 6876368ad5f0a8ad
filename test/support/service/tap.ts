// A TCP relay in front of Postgres, so that a fault can strike at the very moment when a client sends some statement.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { Transform } from "node:stream";

export type Tap = Awaited<ReturnType<typeof startTap>>;

export async function startTap(postgresUrl: string) {
  const sockets = new Set<Socket>();
  let trap: { text: string; strike: (connectionEnded: Promise<unknown>) => unknown } | null = null;
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: Number(new URL(postgresUrl).port), noDelay: true });
    const ended = new Promise((resolve) => upstream.once("close", resolve));
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(socket);
      socket.on("error", () => undefined).on("close", () => (sockets.delete(socket), other.end()));
    }
    const watch = new Transform({
      async transform(chunk: Buffer, _, pass) {
        if (trap && chunk.includes(trap.text)) {
          const { strike } = trap;
          trap = null;
          await strike(ended);
        }
        pass(null, chunk);
      },
    });
    client.pipe(watch).pipe(upstream).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    url: Object.assign(new URL(postgresUrl), { port: (server.address() as AddressInfo).port }).href,
    /** The next statement that holds `text` goes on to Postgres only once `strike` has ended. */
    onNext(text: string, strike: (connectionEnded: Promise<unknown>) => unknown) {
      trap = { text, strike };
    },
    disarm: () => (trap = null),
    cut,
    close() {
      server.close();
      cut();
    },
  };
}

export const COPY = "COPY archive.blocks";
/** The first statement of a capture, before it reads any file. */
export const CAPTURE_BEGINS = "archive.open_partition(";
